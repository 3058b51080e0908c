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
/// "replicate", "circular" and "symmetric", a reflection that repeats the edge.
RICCI_API Tensor pad(const Tensor& input, const Shape& pad, std::string_view mode = "constant",
                     std::optional<Number> value = {});

struct InterpolateOptions {
  /// Give one of these two.
  Sizes size = {};
  PerAxis<double> scale_factor = {};
  /// "nearest", "nearest-exact", "area", or by the number of spatial axes "linear", "bilinear",
  /// "bicubic" or "trilinear".
  std::string mode = "nearest";
  /// For the modes that blend: aligns the centres of the corner elements, and not their outer
  /// edges.
  std::optional<bool> align_corners = {};
  /// Uses `scale_factor` only to find the size.
  bool recompute_scale_factor = false;
  /// For those modes too: widens the filter along an axis that shrinks, as Pillow does.
  bool antialias = false;
};

/// Resizes the one to three spatial axes of (batch, channels, spatial...).
RICCI_API Tensor interpolate(const Tensor& input, const InterpolateOptions& options);

struct GridSampleOptions {
  /// "bilinear", which serves three axes too, "nearest" or "bicubic".
  std::string mode = "bilinear";
  /// "zeros", "border" or "reflection".
  std::string padding_mode = "zeros";
  /// Whether -1 and 1 are the centres of the corner elements, and not their outer edges.
  bool align_corners = false;
};

/// Reads (batch, channels, spatial...) at the points of `grid`, which is (batch, spatial..., 2 or
/// 3). A point has its coordinates from -1 to 1, with that of the last axis first.
RICCI_API Tensor grid_sample(const Tensor& input, const Tensor& grid,
                             const GridSampleOptions& options = {});
/// The grid that the matrices `theta`, of (batch, 2, 3) or (batch, 3, 4), make for a result of
/// `size`.
RICCI_API Tensor affine_grid(const Tensor& theta, const Shape& size, bool align_corners = false);

/// From (..., channels * r * r, height, width) to (..., channels, height * r, width * r).
RICCI_API Tensor pixel_shuffle(const Tensor& input, std::int64_t upscale_factor);
/// Its inverse.
RICCI_API Tensor pixel_unshuffle(const Tensor& input, std::int64_t downscale_factor);

}  // namespace ricci::nn::functional
