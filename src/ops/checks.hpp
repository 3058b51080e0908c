// Refusals in an op's own words. `op` names the caller, and an absent tensor passes every check.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "ricci/tensor.hpp"

namespace ricci {

/// An argument under the name that the user knows. It borrows the tensor.
struct Named {
  Named(std::string_view name, const Tensor& tensor) : name(name), tensor(&tensor) {}
  Named(std::string_view name, const std::optional<Tensor>& tensor)
      : name(name), tensor(tensor ? &*tensor : nullptr) {}

  std::string_view name;
  const Tensor* tensor;
};

/// A negative axis counts from the end. It must exist.
struct NamedAxis : Named {
  template <typename T>
  NamedAxis(std::string_view name, const T& tensor, int axis) : Named(name, tensor), axis(axis) {}

  int axis;
};

/// The first must be present; the message says to move the others to its device.
void require_same_device(std::string_view op, std::initializer_list<Named> arguments);

void require_float(std::string_view op, std::initializer_list<Named> arguments);
void require_integer(std::string_view op, Named argument);

/// `axes` says what is expected, such as "(out_features, in_features)".
void require_rank(std::string_view op, Named argument, int least, int most, std::string_view axes);

/// `reason` ends the message, such as "one for each channel".
void require_shape(std::string_view op, Named argument, const Shape& shape,
                   std::string_view reason);

void require_same_size(std::string_view op, NamedAxis a, NamedAxis b);

void require_at_least(std::string_view op, std::string_view name, std::int64_t value,
                      std::int64_t least);

/// Refuses unless all these bools are true. A GPU does so at its next wait.
void require_all(const Tensor& holds, const std::string& message);

/// From 0 to 1, and so not NaN.
void require_fraction(std::string_view op, std::string_view name, double value);

}  // namespace ricci
