#pragma once

#include <optional>
#include <vector>

#include "functional.hpp"

namespace ricci::python {

/// The tensors of one call, among which a list takes the device and precision of the others.
class Operands {
 public:
  explicit Operands(std::vector<nb::handle> values) : tensors_(values.size()) {
    convert_together(values, [&](std::size_t n, const ListOptions& options) -> const Tensor* {
      return values[n].is_none() ? nullptr : &tensors_[n].emplace(to_tensor(values[n], options));
    });
  }
  Operands(std::initializer_list<nb::handle> values) : Operands(std::vector(values)) {}

  const Tensor& operator[](std::size_t n) const {
    if (!tensors_[n]) throw ArgumentTypeError("expected a tensor, but got None");
    return *tensors_[n];
  }
  const std::optional<Tensor>& optional(std::size_t n) const { return tensors_[n]; }

 private:
  std::vector<std::optional<Tensor>> tensors_;
};

}  // namespace ricci::python
