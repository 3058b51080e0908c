#pragma once

#include <cstdint>
#include <string_view>

#include "ricci/number.hpp"
#include "ricci/tensor.hpp"

namespace ricci {

/// Refuses, under `op`, a type that the device lacks.
void require_type(std::string_view op, DType dtype, const Device& device);

/// `empty`, for an op that refuses a bad shape in its own name.
Tensor new_tensor(std::string_view op, const Shape& shape, DType dtype, const Device& device);

/// The same with memory, even while `jit` traces, for the host to fill.
Tensor allocate_tensor(std::string_view op, const Shape& shape, DType dtype, const Device& device);

/// The element that lies `distance` elements after the tensor's first, on any device.
Number read_element(const Tensor& tensor, std::int64_t distance);

/// As `Tensor::data`, for Ricci's own brief use.
std::byte* host_address(const Tensor& tensor);

/// The one bool that a check has left. Like a status word, it counts as no transfer.
bool read_verdict(const Tensor& tensor);

/// Whether what a check of the tensor finds is raised only after the call has returned.
bool defers_checks(const Tensor& tensor);

/// Refuses, as `reader`, a tensor that has no values now, or others for each example of a `vmap`.
void require_values(const Tensor& tensor, std::string_view reader = "reading a tensor's values");

}  // namespace ricci
