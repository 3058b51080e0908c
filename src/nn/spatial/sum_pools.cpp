// Average and Lp pools: a sum over each window, and a finaliser that knows how much of it counts.
#include <cmath>

#include "core/check.hpp"
#include "nn/spatial/pools.hpp"
#include "ops/checks.hpp"

namespace ricci::nn {
namespace {

/// How many elements of the window at `i` are in the input, or in it and its padding.
std::string counted_elements(const Windows& windows, Script& script, bool counts_padding) {
  Words factors;
  for (int axis = 0; axis < windows.planes.dims; ++axis) {
    const Window& window = windows.axes[axis];
    const PadWidth counted = counts_padding ? window.padding : PadWidth{};
    const std::int64_t first = window.padding.before - counted.before;
    if (first == 0 && window.overhang() <= counted.after) {
      factors.push_back(script.bind(numbered("whole", axis), window.size));
      continue;
    }
    const std::int64_t end = window.padding.before + window.length + counted.after;
    factors.push_back(fmt::format("(min({0}*i{1} + {2}, {3}) - max({0}*i{1}, {4}))", window.stride,
                                  axis, window.size, script.bind(numbered("end", axis), end),
                                  first));
  }
  return fmt::format("({})", joined(factors, " * "));
}

/// `term` is an expression of `{0}`, the element.
Tensor sum_windows(const Windows& windows, Script& script, const Tensor& input,
                   std::string_view term, const Words& conditions, std::string_view finish) {
  const Planes& planes = windows.planes;
  script.bind("x", planes.enter(input));
  const std::string x = planes.access("x", windows.places());
  return planes.leave(script.run(fmt::format(
      "{} := {}{} |> {} {}", planes.access("y", numbered_run("i", planes.dims)),
      fmt::format(fmt::runtime(term), x), filter_of(conditions), finish, windows.ranges(script))));
}

Tensor average(const Planes& planes, const Tensor& input, const functional::Sizes& kernel_size,
               const functional::AvgPoolOptions& options) {
  const Windows windows = pool_windows(
      planes, kernel_size,
      {.stride = options.stride, .padding = options.padding, .ceil_mode = options.ceil_mode});
  if (options.divisor_override == 0) fail("{}: divisor_override must not be 0", planes.op);
  return average_pool(windows, input, options);
}

Tensor norm(const Planes& planes, const Tensor& input, double p,
            const functional::Sizes& kernel_size, const functional::LpPoolOptions& options) {
  const std::string_view op = planes.op;
  require_float(op, {{"input", input}});
  if (p == 0 || std::isnan(p))
    fail("{}: norm_type must be a number other than 0, but is {}", op, p);
  const Windows windows =
      pool_windows(planes, kernel_size, {.stride = options.stride, .ceil_mode = options.ceil_mode});
  if (std::isinf(p)) {
    return p > 0 ? max_pool(windows, abs(input), false).values
                 : -max_pool(windows, -abs(input), false).values;
  }
  Script script(op);
  script.bind("elements", static_cast<double>(product(op, windows.each(&Window::size))));
  const std::string total =
      fmt::format("_ * (elements / {})", counted_elements(windows, script, true));
  // The root has an infinite slope at 0, where the gradient is to be 0.
  const std::string root =
      p == 2 ? fmt::format("sqrt({})", total) : fmt::format("({})^({})", total, 1 / p);
  const std::string finish = p > 0 ? "_ == 0 ? 0 : " + root : root;
  return sum_windows(windows, script, input, fmt::format("{{0}}^({})", p),
                     p > 0 ? Words() : windows.conditions(script), finish);
}

}  // namespace

Tensor average_pool(const Windows& windows, const Tensor& input,
                    const functional::AvgPoolOptions& options) {
  require_float(windows.planes.op, {{"input", input}});
  Script script(windows.planes.op);
  const std::string divisor = options.divisor_override
                                  ? script.bind("divisor", *options.divisor_override)
                                  : counted_elements(windows, script, options.count_include_pad);
  return sum_windows(windows, script, input, "{0}", {}, "_ / " + divisor);
}

namespace functional {

#define RICCI_DEFINE(dims)                                                                         \
  Tensor avg_pool##dims##d(const Tensor& input, const Sizes& kernel_size,                          \
                           const AvgPoolOptions& options) {                                        \
    return average(Planes("avg_pool" #dims "d", input, dims), input, kernel_size, options);        \
  }                                                                                                \
  Tensor lp_pool##dims##d(const Tensor& input, double norm_type, const Sizes& kernel_size,         \
                          const LpPoolOptions& options) {                                          \
    return norm(Planes("lp_pool" #dims "d", input, dims), input, norm_type, kernel_size, options); \
  }
RICCI_DEFINE(1)
RICCI_DEFINE(2)
RICCI_DEFINE(3)
#undef RICCI_DEFINE

}  // namespace functional
}  // namespace ricci::nn
