// Paths, and tensors by name.
#pragma once

#include "binding.hpp"
#include "ricci/io.hpp"

namespace ricci::python {

inline std::filesystem::path to_path(nb::handle value) {
  PyObject* bytes = nullptr;
  if (PyUnicode_FSConverter(value.ptr(), &bytes) == 0) {
    throw ArgumentTypeError("this is no path: " + message_of(nb::python_error()));
  }
  return nb::steal<nb::bytes>(bytes).c_str();
}

inline std::vector<io::NamedTensor> to_named_tensors(nb::handle value) {
  if (!nb::hasattr(value, "items")) return {{"", to_tensor(value)}};
  std::vector<io::NamedTensor> tensors;
  for (const nb::handle item : value.attr("items")()) {
    const nb::object name = item[0];
    tensors.push_back({std::string(to_text(name)), to_tensor(item[1])});
  }
  return tensors;
}

using Path = Parameter<std::filesystem::path, to_path>;
using NamedTensors = Parameter<std::vector<io::NamedTensor>, to_named_tensors>;

inline nb::dict to_dict(const std::vector<io::NamedTensor>& tensors) {
  nb::dict result;
  for (const auto& [name, tensor] : tensors) result[to_python(name)] = to_python(tensor);
  return result;
}

}  // namespace ricci::python
