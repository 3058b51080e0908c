#pragma once

#include "nn/spatial/resample.hpp"

namespace ricci::nn {

/// Resizes one axis of `x` by a cubic filter, or with `antialias` by a cubic or linear one that
/// widens as the axis shrinks.
Tensor filtered(const Tensor& x, int axis, const Resampling& resampling, bool is_cubic,
                bool antialias);

}  // namespace ricci::nn
