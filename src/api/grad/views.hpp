// The transposes of views. Each function records that `view` was taken of `base`.
#pragma once

#include <cstdint>
#include <functional>

#include "ricci/tensor.hpp"

namespace ricci::tape {

using TensorMap = std::function<Tensor(const Tensor&)>;

// `take` takes the same view of another tensor.

/// It holds each element once, and `undo` puts them back in their places.
void record_rearrangement(const Tensor& base, const Tensor& view, TensorMap take, TensorMap undo);
/// It holds them in the same row-major order.
void record_reshape(const Tensor& base, const Tensor& view);
/// It holds some of them once.
void record_selection(const Tensor& base, const Tensor& view, TensorMap take);
void record_broadcast(const Tensor& base, const Tensor& view);
void record_windows(const Tensor& base, const Tensor& view, int axis, std::int64_t step);

}  // namespace ricci::tape
