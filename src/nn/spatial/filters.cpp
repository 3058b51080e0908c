// Reading between the elements of an image, by a table of taps and one of their weights.
#include "nn/spatial/filters.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/check.hpp"
#include "core/layout.hpp"
#include "ops/built_formula.hpp"
#include "ops/checks.hpp"
#include "ricci/arrange.hpp"
#include "ricci/nn/resizing.hpp"
#include "ricci/ops.hpp"

namespace ricci::nn {
namespace {

/// Keys's filter, whose slope at a distance of 1 is `slope`.
std::string cubic_at(std::string_view offset, double slope) {
  return fmt::format(
      "(abs({0}) < 1 ? (({1} + 2) * abs({0}) - ({1} + 3)) * abs2({0}) + 1 "
      ": {1} * (abs({0}) - 1) * abs2(min(abs({0}), 2) - 2))",
      offset, slope);
}

/// Brings a position on an axis of `length` into it, unless what lies outside is zeros.
std::string bounded(const std::string& position, std::int64_t length, const std::string& size,
                    const functional::GridSampleOptions& options) {
  if (options.padding_mode == "zeros") return position;
  if (length == 1) return fmt::format("0 * {}", position);
  std::string inside = position;
  if (options.padding_mode == "reflection") {
    const double margin = options.align_corners ? 0 : 0.5;
    inside = fmt::format("{1} - abs(({0} + {2}) % (2 * {1}) - {1}) - {2}", position,
                         fmt::format("({} - 1 + {})", size, 2 * margin), margin);
  }
  return fmt::format("clip({}, 0, {} - 1)", inside, size);
}

/// Defines `from` and `weight` for one spatial axis of `x`.
std::string grid_tables(const Tensor& x, int axis, const functional::GridSampleOptions& options) {
  const std::string size = fmt::format("size(x, {})", axis + 2);
  const auto inside = [&](const std::string& position) {
    return bounded(position, x.size(axis + 2), size, options);
  };
  const std::string given =
      cast(working_type(x.dtype()), fmt::format("grid[n, p, {}]", x.ndim() - 3 - axis));
  const std::string position =
      fmt::format(fmt::runtime(options.align_corners ? "(({} + 1) / 2 * ({} - 1))"
                                                     : "((({} + 1) * {} - 1) / 2)"),
                  given, size);
  const std::string at = fmt::format("at{}[n, p]", axis);
  const std::string past = fmt::format("({0} - floor({0}))", at);
  const DType whole = std::in_range<std::int32_t>(x.size(axis + 2)) ? DType::I32 : DType::I64;
  const auto tables = [&](const std::string& place, const std::string& from,
                          const std::string& weight, int taps) {
    return fmt::format(
        "{0} := {1}; from{2}[n, p, t] := {3} (t in 0:{5}); weight{2}[n, p, t] := {4} (t in "
        "0:{5}); ",
        at, place, axis, cast(whole, from), weight, taps);
  };
  if (options.mode == "nearest")
    return tables(inside(position), fmt::format("round({}) + t", at),
                  fmt::format("1 + 0 * (t + floor({}))", at), 1);
  if (options.mode == "bilinear")
    return tables(inside(position), fmt::format("floor({}) + t", at),
                  fmt::format("t == 0 ? 1 - {0} : {0}", past), 2);
  return tables(position, inside(fmt::format("(floor({}) + t - 1)", at)),
                cubic_at(past + " + 1 - t", -0.75), 4);
}

}  // namespace

Tensor filtered(const Tensor& x, int axis, const Resampling& resampling, bool is_cubic,
                bool antialias) {
  const double width = antialias ? std::max(resampling.scale, 1.0) : 1;
  const double reach = width * (is_cubic ? 2 : 1);
  const std::string_view real = to_string(working_type(x.dtype()));
  const bool is_centred = resampling.is_centred || antialias;
  const std::string offset = "(from[r, t] - at[r]) / width";
  std::string text = fmt::format(
      "at[r] := {0}(scale) * {0}(r + {1}) - {1} (r in 0:count); from[r, t] := i64(floor(at[r] - "
      "reach)) + 1 + t (t in 0:taps); ",
      real, is_centred ? 0.5 : 0);
  if (antialias) {
    text += fmt::format(
        "share[r, t] := 0 <= from[r, t] && from[r, t] < length ? {} : 0; total[r] := share[r, t];"
        "weight[r, t] := times(share[r, t], 1 / total[r]); ",
        is_cubic ? cubic_at(offset, -0.5) : fmt::format("relu(1 - abs({}))", offset));
  } else {
    text += fmt::format("weight[r, t] := {}; ", cubic_at(offset, -0.75));
  }
  Subscripts to = indices_for(x.ndim());
  Subscripts from = to;
  to[axis] = "r";
  from[axis] = "clamp(from[r, t])";
  text += fmt::format("{} := times(weight[r, t], {})", access("y", to), access("x", from));
  return BuiltFormula("interpolate",
                      text)({{"x", x},
                             {"scale", resampling.scale},
                             {"width", width},
                             {"reach", reach},
                             {"taps", static_cast<std::int64_t>(std::ceil(2 * reach))},
                             {"count", resampling.size},
                             {"length", resampling.length}});
}

namespace functional {

Tensor grid_sample(const Tensor& input, const Tensor& grid, const GridSampleOptions& options) {
  constexpr std::string_view op = "grid_sample";
  require_same_device(op, {{"input", input}, {"grid", grid}});
  require_float(op, {{"input", input}, {"grid", grid}});
  require_rank(op, {"input", input}, 4, 5, "(batch, channels, [depth,] height, width)");
  const int dims = Planes(op, input, input.ndim() - 2).dims;
  if (grid.ndim() != input.ndim() || grid.size(0) != input.size(0) || grid.size(-1) != dims) {
    fail("{0}: grid must have the shape ({1}, {2} sizes, {2}), but has {3}", op, input.size(0),
         dims, format_dims(grid.shape()));
  }
  if (options.mode != "bilinear" && options.mode != "nearest" && options.mode != "bicubic")
    fail("{}: there is no mode '{}'\n  the modes are bilinear, nearest and bicubic", op,
         options.mode);
  if (options.padding_mode != "zeros" && options.padding_mode != "border" &&
      options.padding_mode != "reflection")
    fail("{}: there is no padding mode '{}'\n  the modes are zeros, border and reflection", op,
         options.padding_mode);
  std::string text;
  Subscripts places = {"n", "c"};
  Words weights;
  for (int axis = 0; axis < dims; ++axis) {
    text += grid_tables(input, axis, options);
    places.push_back(fmt::format("pad(from{0}[n, p, t{0}])", axis));
    weights.push_back(fmt::format("weight{0}[n, p, t{0}]", axis));
  }
  text += fmt::format("y[n, c, p] := {} * ({}) |> {}", access("x", places), joined(weights, " * "),
                      cast(input.dtype(), "_"));
  const Tensor points = BuiltFormula(op, text)({{"x", input}, {"grid", flatten(grid, 1, -2)}});
  return unflatten(points, 2, {grid.shape().begin() + 1, grid.shape().end() - 1});
}

Tensor affine_grid(const Tensor& theta, const Shape& size, bool align_corners) {
  constexpr std::string_view op = "affine_grid";
  require_float(op, {{"theta", theta}});
  require_valid_shape(op, size);
  const auto dims = std::ssize(size) - 2;
  if (dims != 2 && dims != 3)
    fail("{}: size must be (batch, channels, [depth,] height, width), but is {}", op,
         format_dims(size));
  require_shape(op, {"theta", theta}, {size[0], dims, dims + 1}, "a matrix for each image");
  const DType real = working_type(theta.dtype());
  Tensors lines;
  for (const std::int64_t length : std::span(size).subspan(2)) {
    const double end =
        align_corners && length > 1 ? 1 : 1 - 1 / std::max(static_cast<double>(length), 1.0);
    lines.push_back(linspace(-end, end, length, true, real, theta.device()));
  }
  Tensors coordinates = meshgrid(lines);
  std::ranges::reverse(coordinates);
  coordinates.push_back(ones_like(coordinates[0]));
  return einsum("...k,njk->n...j", {stack(coordinates, -1), theta}).astype(theta.dtype());
}

}  // namespace functional
}  // namespace ricci::nn
