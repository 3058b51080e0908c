#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "ricci/number.hpp"
#include "ricci/tensor.hpp"

namespace ricci {

/// Refuses, under `op`, a type that the device lacks.
void require_type(std::string_view op, DType dtype, const Device& device);

/// `empty`, for an op that refuses a bad shape in its own name.
Tensor new_tensor(std::string_view op, const Shape& shape, DType dtype, const Device& device);

/// The element that lies `distance` elements after the tensor's first, on any device.
Number read_element(const Tensor& tensor, std::int64_t distance);

/// As `Tensor::data`, for Ricci's own brief use.
std::byte* host_address(const Tensor& tensor);

/// The one bool that a check has left. Like a status word, it counts as no transfer.
bool read_verdict(const Tensor& tensor);

/// Whether the tensor's device raises what a check finds only at its next wait.
bool defers_checks(const Tensor& tensor);

/// Refuses, now or at a GPU's next wait, unless the first of two dense I64s is 0. See
/// `runtime::Check`.
void require_zero(const Tensor& words, std::string name,
                  std::function<std::string(std::array<std::int64_t, 2>)> describe);

}  // namespace ricci
