// (max) shares its gradient among ties. So where a gradient is wanted, each window first chooses an
// element, and the result is a read of that one:
//
//   y[n,c,i] := x[n,c,2i+a] if chosen[n,c,i] == a
#include <limits>

#include "core/check.hpp"
#include "nn/spatial/pools.hpp"
#include "ricci/grad.hpp"

namespace ricci::nn {
namespace {

/// The position in the input's plane of the element that `chosen` numbers within its window.
std::string position_of(const Windows& windows, Script& script, const std::string& chosen) {
  Words terms;
  std::int64_t inner_elements = 1;
  std::int64_t inner_length = 1;
  for (int axis = windows.planes.dims - 1; axis >= 0; --axis) {
    const Window& window = windows.axes[axis];
    terms.push_back(fmt::format(
        "{} * clip({}*i{} + {} * (i64({}) // {} % {}) - {}, 0, {})",
        script.bind(numbered("step", axis), inner_length), script.size(window.stride), axis,
        window.dilation, chosen, script.size(inner_elements), script.size(window.size),
        window.padding.before, script.bind(numbered("last", axis), window.length - 1)));
    inner_elements *= window.size;
    inner_length *= window.length;
  }
  return joined(terms, " + ");
}

}  // namespace

Windows pool_windows(const Planes& planes, const functional::Sizes& kernel_size,
                     const functional::MaxPoolOptions& options) {
  const Shape& stride = (options.stride.values().empty() ? kernel_size : options.stride).values();
  Windows windows(planes, kernel_size.values(), stride, options.dilation.values());
  windows.pad(options.padding.values());
  for (const Window& window : windows.axes) {
    if (window.padding.before <= window.size / 2) continue;
    fail("{}: padding must be at most half of kernel_size, but is {} for a size of {}", planes.op,
         window.padding.before, window.size);
  }
  windows.count(options.ceil_mode);
  return windows;
}

void require_numbers(std::string_view op, const Tensor& input) {
  if (input.dtype() != DType::Bool) return;
  fail("{}: input must hold numbers, but its type is bool\n  convert it with input.astype(u8)", op);
}

DType label_type(std::int64_t count) {
  return count < std::numeric_limits<std::int32_t>::max() ? DType::I32 : DType::I64;
}

std::string choose_maximum(Script& script, std::string_view chosen, std::string_view element,
                           std::string_view greatest, std::string_view label, std::int64_t last,
                           const Words& conditions) {
  return fmt::format(
      "(min) {0} := {5}(isnan({1}) ? -1 - {3} : {1} == {2} ? {3} : {4}){6}"
      " |> {5}(_ < 0 ? -1 - _ : min(_, {4}))",
      chosen, element, greatest, label, script.size(last), to_string(label_type(last)),
      filter_of(conditions));
}

std::string row_major(Script& script, const Words& places, const Shape& sizes) {
  std::string text = fmt::format("({})", places[0]);
  for (std::size_t axis = 1; axis < places.size(); ++axis) {
    text = fmt::format("({} * {} + {})", text, script.size(sizes[axis]), places[axis]);
  }
  return text;
}

functional::Maxima max_pool(const Windows& windows, const Tensor& input, bool wants_indices) {
  const Planes& planes = windows.planes;
  require_numbers(planes.op, input);
  Script script(planes.op);
  script.bind("x", planes.enter(input));
  const Words indices = numbered_run("i", planes.dims);
  const std::string y = planes.access("y", indices);
  const std::string x = planes.access("x", windows.places());
  const std::string ending = windows.ranges(script) + (x.find("pad(") != x.npos ? " pad=-inf" : "");
  const std::string greatest = fmt::format("(max) {} := {} {}", y, x, ending);
  const bool has_gradient = is_traced(input);
  if (!has_gradient && !wants_indices) return {planes.leave(script.run(greatest)), {}};

  const Shape sizes = windows.each(&Window::size);
  const std::string label = row_major(script, numbered_run("a", planes.dims), sizes);
  const std::string chosen = planes.access("chosen", indices);
  const std::string choice = choose_maximum(
      script, chosen, x, y, label, product(planes.op, sizes) - 1, windows.conditions(script));
  script.bind("chosen", script.run(fmt::format("{}; {} {}", greatest, choice, ending)));
  const std::string read = fmt::format("{} := {} if {} == {} {}", y, x, chosen, label, ending);
  const Tensor values = planes.leave(script.run(has_gradient ? read : greatest));
  if (!wants_indices) return {values, {}};
  return {values, planes.leave(script.run(y + " := " + position_of(windows, script, chosen)))};
}

namespace functional {

#define RICCI_DEFINE(dims)                                                             \
  Tensor max_pool##dims##d(const Tensor& input, const Sizes& kernel_size,              \
                           const MaxPoolOptions& options) {                            \
    const Planes planes("max_pool" #dims "d", input, dims);                            \
    return max_pool(pool_windows(planes, kernel_size, options), input, false).values;  \
  }                                                                                    \
  Maxima max_pool##dims##d_with_indices(const Tensor& input, const Sizes& kernel_size, \
                                        const MaxPoolOptions& options) {               \
    const Planes planes("max_pool" #dims "d", input, dims);                            \
    return max_pool(pool_windows(planes, kernel_size, options), input, true);          \
  }
RICCI_DEFINE(1)
RICCI_DEFINE(2)
RICCI_DEFINE(3)
#undef RICCI_DEFINE

}  // namespace functional
}  // namespace ricci::nn
