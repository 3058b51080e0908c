// Python's objects and functions, as C++ holds them while the lock is free.
#pragma once

#include <memory>

#include "binding.hpp"
#include "ricci/grad.hpp"

namespace ricci::python {

/// It may be copied and dropped without the lock.
inline std::shared_ptr<PyObject> share(nb::handle object) {
  return {object.inc_ref().ptr(), [](PyObject* own) { release_with_gil([=] { Py_DECREF(own); }); }};
}

/// A Python function of lists of tensors.
class Callback {
 public:
  explicit Callback(nb::handle function) : function_(share(function)) {}

  template <typename... Lists>
  Tensors operator()(const Lists&... lists) const {
    return call(to_tensors, lists...);
  }

  template <typename Convert, typename... Lists>
  auto call(const Convert& convert, const Lists&... lists) const {
    const nb::gil_scoped_acquire locked;
    return convert(nb::handle(function_.get())(to_python(lists)...));
  }

 private:
  std::shared_ptr<PyObject> function_;
};

/// The flat inputs or results of a program, among which numbers stay numbers.
inline std::vector<Operand> to_operand_list(nb::handle values) {
  std::vector<Operand> operands;
  for (const nb::handle value : values) operands.push_back(to_operand(value));
  return operands;
}

}  // namespace ricci::python
