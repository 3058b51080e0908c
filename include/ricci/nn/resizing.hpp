// Padding, interpolation, and the exchange of channels for resolution.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "ricci/export.hpp"
#include "ricci/nn/per_axis.hpp"
#include "ricci/tensor.hpp"

namespace ricci::nn::functional {

/// `pad` has the widths before and after the last axis, then those of the axis before it, and so
/// on. A negative width crops. The modes are "constant" (with `value`, or 0), "reflect",
/// "replicate" and "circular".
RICCI_API Tensor pad(const Tensor& input, const Shape& pad, std::string_view mode = "constant",
                     std::optional<Number> value = {});

struct InterpolateOptions {
  /// Give one of these two.
  Sizes size = {};
  PerAxis<double> scale_factor = {};
  /// "nearest", "nearest-exact", "area", or by the number of spatial axes "linear", "bilinear" or
  /// "trilinear".
  std::string mode = "nearest";
  /// For the linear modes: aligns the centres of the corner elements, and not their outer edges.
  std::optional<bool> align_corners = {};
  /// Uses `scale_factor` only to find the size.
  bool recompute_scale_factor = false;
};

/// Resizes the one to three spatial axes of (batch, channels, spatial...).
RICCI_API Tensor interpolate(const Tensor& input, const InterpolateOptions& options);

/// From (..., channels * r * r, height, width) to (..., channels, height * r, width * r).
RICCI_API Tensor pixel_shuffle(const Tensor& input, std::int64_t upscale_factor);
/// Its inverse.
RICCI_API Tensor pixel_unshuffle(const Tensor& input, std::int64_t downscale_factor);

}  // namespace ricci::nn::functional
