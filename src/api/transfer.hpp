#pragma once

#include <cstdint>

#include "ricci/number.hpp"
#include "ricci/tensor.hpp"

namespace ricci {

/// The element that lies `distance` elements after the tensor's first, on any device.
Number read_element(const Tensor& tensor, std::int64_t distance);

}  // namespace ricci
