// From the arguments that NumPy's transforms take to plain ones along single axes.
#include <cmath>
#include <numeric>

#include "core/axes.hpp"
#include "core/check.hpp"
#include "fft/one_axis.hpp"
#include "ops/built_formula.hpp"
#include "ops/checks.hpp"
#include "ricci/arrange.hpp"
#include "ricci/fft.hpp"
#include "ricci/ops.hpp"

namespace ricci::fft {
namespace {

namespace kinds {

constexpr Kind fft = {Way::Forwards, Real::Neither};
constexpr Kind ifft = {Way::Backwards, Real::Neither};
constexpr Kind rfft = {Way::Forwards, Real::Input};
constexpr Kind irfft = {Way::Backwards, Real::Result};
constexpr Kind hfft = {Way::Forwards, Real::Result};
constexpr Kind ihfft = {Way::Backwards, Real::Input};

}  // namespace kinds

Tensor resized(const Tensor& x, int axis, std::int64_t size) {
  if (size <= x.size(axis)) return x.slice(axis, {.stop = size});
  std::vector<PadWidth> widths(x.ndim());
  widths[axis].after = size - x.size(axis);
  return pad(x, widths);
}

double scale_for(std::string_view op, std::string_view norm, Way way, std::int64_t length) {
  if (norm == "ortho") return 1 / std::sqrt(static_cast<double>(length));
  if (norm != "backward" && norm != "forward")
    fail(R"({}: norm must be "backward", "ortho" or "forward", but is "{}")", op, norm);
  return (norm == "forward") == (way == Way::Forwards) ? 1 / static_cast<double>(length) : 1;
}

std::vector<int> axes_for(std::string_view op, const Tensor& x, const std::optional<Shape>& sizes,
                          const Axes& axes) {
  std::vector<int> all(sizes ? sizes->size() : x.ndim());
  std::iota(all.begin(), all.end(), -static_cast<int>(all.size()));
  all = axes.listed().value_or(all);
  if (sizes && sizes->size() != all.size())
    fail("{}: there are {} lengths for {} axes", op, sizes->size(), all.size());
  resolve_axes(op, all, x.shape());
  for (int& axis : all) axis = resolve_axis(op, axis, x.shape());
  return all;
}

Tensor apply(std::string_view op, Kind kind, const Tensor& x, const std::optional<Shape>& sizes,
             const Axes& given, std::string_view norm) {
  if (kind.real == Real::Input && is_complex(x.dtype()))
    fail("{}: the input must be real, but its type is {}", op, to_string(x.dtype()));
  const std::vector<int> axes = axes_for(op, x, sizes, given);
  if (axes.empty() && kind.real != Real::Neither) fail("{}: it needs an axis to transform", op);
  const DType dtype = complex_type(x.dtype());
  if (axes.empty()) return x.astype(dtype).copy();
  Tensor y = x;
  // The axis that is halved is next to the real side.
  const int count = static_cast<int>(axes.size());
  for (int step = 0; step < count; ++step) {
    const int n = kind.real == Real::Result ? step : count - 1 - step;
    const int axis = axes[n];
    const Real real = n == count - 1 ? kind.real : Real::Neither;
    std::int64_t length = real == Real::Result ? 2 * (x.size(axis) - 1) : x.size(axis);
    if (sizes && (*sizes)[n] != -1) length = (*sizes)[n];
    require_at_least(op, "the length of a transform", length, 1);
    y = transform(resized(y, axis, real == Real::Result ? length / 2 + 1 : length), axis,
                  {kind.way, real}, length, scale_for(op, norm, kind.way, length));
  }
  return y;
}

/// From position `turn` on they are negative.
Tensor frequencies(std::string_view op, std::int64_t n, std::int64_t count, std::int64_t turn,
                   double d, DType dtype, const Device& device) {
  require_at_least(op, "n", n, 1);
  if (!is_float(dtype)) fail("{}: the type must be a float, but is {}", op, to_string(dtype));
  const std::string text =
      fmt::format("y[i] = {}(i < turn ? i : i - n) * step", to_string(working_type(dtype)));
  return BuiltFormula(op, text)({{"y", empty({count}, dtype, device)},
                                 {"n", n},
                                 {"turn", turn},
                                 {"step", 1 / (static_cast<double>(n) * d)}});
}

Tensor shifted(std::string_view op, const Tensor& x, const Axes& given, int sign) {
  const std::vector<int> axes = axes_for(op, x, {}, given);
  Shape shifts;
  for (const int axis : axes) shifts.push_back(sign * (x.size(axis) / 2));
  return roll(x, shifts, axes);
}

}  // namespace

#define RICCI_DEFINE(name)                                                                       \
  Tensor name(const Tensor& x, std::optional<std::int64_t> n, int axis, std::string_view norm) { \
    if (n) require_at_least(#name, "n", *n, 1);                                                  \
    return apply(#name, kinds::name, x, Shape{n.value_or(-1)}, axis, norm);                      \
  }                                                                                              \
  Tensor name##n(const Tensor& x, const std::optional<Shape>& sizes, const Axes& axes,           \
                 std::string_view norm) {                                                        \
    return apply(#name "n", kinds::name, x, sizes, axes, norm);                                  \
  }
RICCI_TRANSFORMS(RICCI_DEFINE)
#undef RICCI_DEFINE

Tensor fftfreq(std::int64_t n, double d, DType dtype, const Device& device) {
  return frequencies("fftfreq", n, n, (n + 1) / 2, d, dtype, device);
}

Tensor rfftfreq(std::int64_t n, double d, DType dtype, const Device& device) {
  return frequencies("rfftfreq", n, n / 2 + 1, n, d, dtype, device);
}

Tensor fftshift(const Tensor& x, const Axes& axes) { return shifted("fftshift", x, axes, 1); }
Tensor ifftshift(const Tensor& x, const Axes& axes) { return shifted("ifftshift", x, axes, -1); }

}  // namespace ricci::fft
