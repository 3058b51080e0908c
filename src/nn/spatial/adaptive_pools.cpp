// Adaptive pools. Where the sizes divide they are plain pools.
#include <optional>

#include "core/check.hpp"
#include "nn/spatial/pools.hpp"
#include "nn/spatial/resample.hpp"
#include "ops/checks.hpp"
#include "ops/linear_map.hpp"
#include "ricci/grad.hpp"

namespace ricci::nn {
namespace {

Shape sizes_of(const Planes& planes, const functional::OutputSize& output_size) {
  Shape sizes;
  for (const auto& size : planes.spread("output_size", output_size.values())) {
    sizes.push_back(size.value_or(planes.lengths[sizes.size()]));
    require_at_least(planes.op, "output_size", sizes.back(), 0);
  }
  return sizes;
}

std::optional<Windows> equal_windows(const Planes& planes, const Shape& sizes) {
  Shape kernel;
  for (int axis = 0; axis < planes.dims; ++axis) {
    // The formulas for unequal windows multiply these.
    multiply_add(planes.op, planes.lengths[axis], sizes[axis], sizes[axis]);
    if (sizes[axis] > 0 && planes.lengths[axis] % sizes[axis] == 0) {
      kernel.push_back(planes.lengths[axis] / sizes[axis]);
    }
  }
  if (std::ssize(kernel) < planes.dims) return {};
  return pool_windows(planes, kernel, {});
}

/// For each `i` of one side, the stretch of the other side that it is linked to: the elements of a
/// window, or the windows of an element.
struct Stretches {
  Stretches(Script& script, const Shape& own, const Shape& other) {
    Words bounds;
    for (int axis = 0; axis < std::ssize(own); ++axis) {
      const std::string i = numbered("i", axis);
      const std::string& size = script.bind(numbered("size", axis), own[axis]);
      const std::string& length = script.bind(numbered("length", axis), other[axis]);
      const std::string& width =
          script.bind(numbered("width", axis), adaptive_width(other[axis], own[axis]));
      positions.push_back(fmt::format("{} + a{}", adaptive_start(i, length, size), axis));
      places.push_back(fmt::format("pad({})", positions.back()));
      conditions.push_back(positions.back() + " < " + adaptive_end(i, length, size));
      bounds.push_back(fmt::format("{} in 0:{}, a{} in 0:{}", i, size, axis, width));
    }
    ranges = fmt::format("({})", joined(bounds, ", "));
  }

  Words positions;
  Words places;
  Words conditions;
  std::string ranges;
};

/// Reads the `chosen` positions of the planes, or sums into them.
LinearMap selection(const Planes& planes, const Shape& sizes, const Tensor& chosen) {
  return [=](const Tensor& x, bool is_transposed) {
    Script script(planes.op);
    script.bind("x", x);
    script.bind("chosen", chosen);
    const Words indices = numbered_run("i", planes.dims);
    Stretches linked(script, is_transposed ? planes.lengths : sizes,
                     is_transposed ? sizes : planes.lengths);
    linked.conditions.push_back(
        fmt::format("{} == {}", planes.access("chosen", is_transposed ? linked.places : indices),
                    row_major(script, is_transposed ? indices : linked.positions, planes.lengths)));
    return script.run(fmt::format("{} := {}{} {}", planes.access("y", indices),
                                  planes.access("x", linked.places), filter_of(linked.conditions),
                                  linked.ranges));
  };
}

functional::Maxima adaptive_max(const Planes& planes, const Tensor& input,
                                const functional::OutputSize& output_size, bool wants_indices) {
  const Shape sizes = sizes_of(planes, output_size);
  if (const auto windows = equal_windows(planes, sizes))
    return max_pool(*windows, input, wants_indices);
  require_numbers(planes.op, input);
  Script script(planes.op);
  const Tensor entered = planes.enter(input);
  script.bind("x", entered);
  const Stretches window(script, sizes, planes.lengths);
  const Words indices = numbered_run("i", planes.dims);
  const std::string y = planes.access("y", indices);
  const std::string x = planes.access("x", window.places);
  const std::string greatest =
      fmt::format("(max) {} := {}{} {}", y, x, filter_of(window.conditions), window.ranges);
  const bool has_gradient = is_traced(input);
  if (!has_gradient && !wants_indices) return {planes.leave(script.run(greatest)), {}};

  const std::string choice =
      choose_maximum(script, planes.access("chosen", indices), x, y,
                     row_major(script, window.positions, planes.lengths),
                     product(planes.op, planes.lengths) - 1, window.conditions);
  const Tensor chosen = script.run(fmt::format("{}; {} {}", greatest, choice, window.ranges));
  const Tensor values =
      planes.leave(has_gradient ? apply_linear(selection(planes, sizes, chosen), entered)
                                : script.run(greatest));
  if (!wants_indices) return {values, {}};
  // The caller may write to the indices, so they are never those that the gradient keeps.
  return {values,
          planes.leave(chosen.dtype() == DType::I64 ? chosen.copy() : chosen.astype(DType::I64))};
}

}  // namespace

Tensor adaptive_average(const Planes& planes, const Tensor& input, const Shape& sizes) {
  if (const auto windows = equal_windows(planes, sizes)) return average_pool(*windows, input);
  require_float(planes.op, {{"input", input}});
  std::vector<Resampling> axes;
  for (int axis = 0; axis < planes.dims; ++axis) {
    axes.push_back({Resampling::Kind::Area, planes.lengths[axis], sizes[axis]});
  }
  return resample(planes, input, axes);
}

namespace functional {

#define RICCI_DEFINE(dims)                                                                \
  Tensor adaptive_avg_pool##dims##d(const Tensor& input, const OutputSize& output_size) { \
    const Planes planes("adaptive_avg_pool" #dims "d", input, dims);                      \
    return adaptive_average(planes, input, sizes_of(planes, output_size));                \
  }                                                                                       \
  Tensor adaptive_max_pool##dims##d(const Tensor& input, const OutputSize& output_size) { \
    const Planes planes("adaptive_max_pool" #dims "d", input, dims);                      \
    return adaptive_max(planes, input, output_size, false).values;                        \
  }                                                                                       \
  Maxima adaptive_max_pool##dims##d_with_indices(const Tensor& input,                     \
                                                 const OutputSize& output_size) {         \
    const Planes planes("adaptive_max_pool" #dims "d", input, dims);                      \
    return adaptive_max(planes, input, output_size, true);                                \
  }
RICCI_DEFINE(1)
RICCI_DEFINE(2)
RICCI_DEFINE(3)
#undef RICCI_DEFINE

}  // namespace functional
}  // namespace ricci::nn
