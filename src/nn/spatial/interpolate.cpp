// interpolate: from PyTorch's arguments to a resampling of each axis.
#include <array>
#include <cmath>

#include "core/check.hpp"
#include "nn/spatial/filters.hpp"
#include "nn/spatial/pools.hpp"
#include "nn/spatial/resample.hpp"
#include "ops/checks.hpp"
#include "ricci/nn/resizing.hpp"

namespace ricci::nn::functional {
namespace {

using Kind = Resampling::Kind;

constexpr std::string_view kOp = "interpolate";

Kind kind_of(const InterpolateOptions& options, int dims) {
  constexpr std::array<std::string_view, 3> kLinear = {"linear", "bilinear", "trilinear"};
  const std::string& mode = options.mode;
  if (mode == kLinear.at(dims - 1) || (mode == "bicubic" && dims == 2)) return Kind::Linear;
  if (mode != "nearest" && mode != "nearest-exact" && mode != "area") {
    fail(
        "interpolate: there is no mode '{}' for an input with {} axes\n"
        "  the modes are nearest, nearest-exact, {}{} and area",
        mode, dims + 2, kLinear.at(dims - 1), dims == 2 ? ", bicubic" : "");
  }
  if (options.align_corners || options.antialias) {
    fail("interpolate: {} is only for the linear modes and bicubic, but the mode is '{}'",
         options.antialias ? "antialias" : "align_corners", mode);
  }
  return mode == "area" ? Kind::Area : Kind::Nearest;
}

Shape scaled_sizes(const Planes& planes, const std::vector<double>& factors) {
  Shape sizes;
  for (int axis = 0; axis < planes.dims; ++axis) {
    const double size = std::floor(static_cast<double>(planes.lengths[axis]) * factors[axis]);
    if (!(size >= 1 && size < 0x1p63)) {
      fail("interpolate: scale_factor {} turns the {} of {} into {}, which is no size",
           factors[axis], planes.axis_name(axis), planes.lengths[axis], size);
    }
    sizes.push_back(static_cast<std::int64_t>(size));
  }
  return sizes;
}

Resampling along(Kind kind, std::int64_t length, std::int64_t size, std::optional<double> factor,
                 const InterpolateOptions& options) {
  const auto from = static_cast<double>(length);
  const auto to = static_cast<double>(size);
  const bool is_filtered = options.mode == "bicubic" || options.antialias;
  if (options.align_corners.value_or(false) && size != length) {
    return {kind, length, size, size > 1 ? (from - 1) / (to - 1) : 0};
  }
  // As in PyTorch, a linear mode leaves an axis alone whose size stays the same.
  if (kind == Kind::Linear && size == length && (!is_filtered || options.align_corners == true))
    factor.reset();
  return {kind, length, size, factor ? 1 / *factor : from / to, options.mode != "nearest"};
}

}  // namespace

Tensor interpolate(const Tensor& input, const InterpolateOptions& options) {
  require_rank(kOp, {"input", input}, 3, 5, "(batch, channels, and one to three more)");
  const Planes planes(kOp, input, input.ndim() - 2);
  const Kind kind = kind_of(options, planes.dims);
  const bool has_size = !options.size.values().empty();
  if (has_size != options.scale_factor.values().empty()) {
    fail("interpolate: give either size or scale_factor{}", has_size ? ", not both" : "");
  }
  if (has_size && options.recompute_scale_factor) {
    fail("interpolate: recompute_scale_factor needs a scale_factor, but a size was given");
  }
  std::vector<double> factors;
  if (!has_size) factors = planes.spread("scale_factor", options.scale_factor.values());
  const Shape sizes =
      has_size ? planes.spread("size", options.size.values(), 1) : scaled_sizes(planes, factors);
  if (kind == Kind::Area) return adaptive_average(planes, input, sizes);
  if (kind == Kind::Linear) require_float(kOp, {{"input", input}});

  std::vector<Resampling> axes;
  for (int axis = 0; axis < planes.dims; ++axis) {
    std::optional<double> factor;
    if (!has_size && !options.recompute_scale_factor) factor = factors[axis];
    axes.push_back(along(kind, planes.lengths[axis], sizes[axis], factor, options));
  }
  const bool is_cubic = options.mode == "bicubic";
  if (!is_cubic && !options.antialias) return resample(planes, input, axes);
  Tensor y = input;
  for (int axis = planes.dims - 1; axis >= 0; --axis)
    y = filtered(y, axis + 2, axes[axis], is_cubic, options.antialias);
  return y.astype(input.dtype());
}

}  // namespace ricci::nn::functional
