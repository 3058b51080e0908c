#include "ricci/math.hpp"

#include <cmath>
#include <numbers>

#include "core/check.hpp"
#include "ops/built_formula.hpp"
#include "ops/floats.hpp"
#include "ops/pointwise.hpp"
#include "ricci/arrange.hpp"
#include "ricci/ops.hpp"

namespace ricci {

using ops::for_each_element;

#define RICCI_DEFINE(name, definition) \
  Tensor name(const Tensor& a) { return for_each_element(#name, definition, {{"a", a}}); }
RICCI_MORE_UNARY_FUNCTIONS(RICCI_DEFINE)
#undef RICCI_DEFINE

#define RICCI_DEFINE(name, definition)                                \
  Tensor name(const Operand& a, const Operand& b) {                   \
    return for_each_element(#name, definition, {{"a", a}, {"b", b}}); \
  }
RICCI_MORE_BINARY_FUNCTIONS(RICCI_DEFINE)
#undef RICCI_DEFINE

Tensor logaddexp2(const Operand& a, const Operand& b) {
  return for_each_element("logaddexp2",
                          "a == b && isinf(a) ? a : (a > b ? a + softplus(ln2 * (b - a)) / ln2 "
                          ": b + softplus(ln2 * (a - b)) / ln2)",
                          {{"a", a}, {"b", b}, {"ln2", std::numbers::ln2}});
}

Tensor fmod(const Operand& a, const Operand& b) {
  return for_each_element("fmod",
                          is_inexact(ops::common_type(a, b))
                              ? "copysign(1, a) < 0 ? -(-a % abs(b)) : a % abs(b)"
                              : "a % b - (a % b != 0 && (a < 0) != (b < 0) ? b : 0)",
                          {{"a", a}, {"b", b}});
}

Tensor nextafter(const Operand& a, const Operand& b) {
  // A step of just over half a unit in the last place rounds to the neighbour. Small numbers are
  // scaled up for it, and the least are evenly spaced.
  constexpr std::string_view kText = R"(
    way := stop_gradient(b > a ? 1 : -1) * {0}(1);
    scale := stop_gradient(abs(a) < 1 && way != 0 ? 1 / step : 1) * {0}(1);
    near := abs(a) < 2 * least ? a + way * (least * precision)
          : {0}(a * scale + way * stop_gradient(abs(a * scale) * (step + step * precision))) / scale;
    {0}(a == b || isnan(b) ? b : (isinf(a) ? -way * greatest : (near == 0 ? -way * 0.0 : near))))";
  const DType dtype = ops::inexact_type(ops::common_type(a, b));
  const ops::FloatFormat format(dtype);
  std::string text = fmt::format(kText, to_string(dtype));
  std::erase(text, '\n');
  return for_each_element("nextafter", text,
                          {{"a", ops::as_tensor(a, dtype, b)},
                           {"b", ops::as_tensor(b, dtype, a)},
                           {"precision", format.precision()},
                           {"step", format.precision() / 2},
                           {"least", format.least_normal()},
                           {"greatest", format.greatest()}});
}

Tensor gcd(const Operand& a, const Operand& b) {
  const DType dtype = ops::common_type(a, b);
  if (!is_integer(dtype)) fail("gcd: it takes integers, but is given {}", to_string(dtype));
  const Tensors pair =
      broadcast_tensors({ops::as_tensor(a, dtype, b), ops::as_tensor(b, dtype, a)});
  // Euclid's method takes longest on Fibonacci's numbers, of which there are 1.44 for each bit.
  constexpr int kStepsOfRound = 6;
  std::string text = "r0[...] := abs(a[...]); r1[...] := abs(b[...])";
  for (int n = 0; n < kStepsOfRound; ++n) {
    text += fmt::format("; r{2}[...] := r{1}[...] == 0 ? r{0}[...] : r{0}[...] % r{1}[...]", n,
                        n + 1, n + 2);
  }
  const BuiltFormula steps(
      "gcd", text, {fmt::format("r{}", kStepsOfRound), fmt::format("r{}", kStepsOfRound + 1)});
  Tensors last = pair;
  for (int round = 0; round <= 2 * size_of(dtype); ++round)
    last = steps.run({{"a", last[0]}, {"b", last[1]}});
  return maximum(last[0], last[1]);
}

Tensor lcm(const Operand& a, const Operand& b) {
  return for_each_element("lcm", "abs(a // divisor * b)",
                          {{"a", a}, {"b", b}, {"divisor", gcd(a, b)}});
}

Tensor lerp(const Operand& start, const Operand& end, const Operand& weight) {
  return for_each_element("lerp", "abs(w) < 0.5 ? a + w * (b - a) : b - (1 - w) * (b - a)",
                          {{"a", start}, {"b", end}, {"w", weight}});
}

Tensor round(const Tensor& a, int decimals) {
  if (is_complex(a.dtype())) return complex(round(real(a), decimals), round(imag(a), decimals));
  if (decimals == 0 || (decimals > 0 && !is_float(a.dtype()))) return round(a);
  const double scale = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  if (is_float(a.dtype())) {
    return for_each_element(
        "round",
        decimals > 0 ? "isfinite(a * scale) ? round(a * scale) / scale : stop_gradient(a)"
                     : "isfinite(a) ? times(round(a / scale), scale) : stop_gradient(a)",
        {{"a", a}, {"scale", scale}});
  }
  if (scale >= 0x1p63) return zeros_like(a);
  return for_each_element("round", "(a // unit + (a % unit + a // unit % 2 > unit // 2)) * unit",
                          {{"a", a}, {"unit", static_cast<std::int64_t>(scale)}});
}

Tensor nan_to_num(const Tensor& x, double nan, std::optional<double> posinf,
                  std::optional<double> neginf) {
  if (!is_inexact(x.dtype())) return x.copy();
  if (is_complex(x.dtype()))
    return complex(nan_to_num(real(x), nan, posinf, neginf),
                   nan_to_num(imag(x), nan, posinf, neginf));
  const double greatest = ops::FloatFormat(x.dtype()).greatest();
  return for_each_element("nan_to_num", "isfinite(x) ? x : (isnan(x) ? gap : (x > 0 ? high : low))",
                          {{"x", x},
                           {"gap", nan},
                           {"high", posinf.value_or(greatest)},
                           {"low", neginf.value_or(-greatest)}});
}

Tensor isclose(const Operand& a, const Operand& b, double rtol, double atol, bool equal_nan) {
  if (!(rtol >= 0 && atol >= 0))
    fail("isclose: rtol and atol must be at least 0, but are {} and {}", rtol, atol);
  const std::string text =
      fmt::format("a == b || isfinite(a) && isfinite(b) && {} <= atol + rtol * abs(b){}",
                  is_inexact(ops::common_type(a, b)) ? "abs(a - b)" : "u64(max(a, b) - min(a, b))",
                  equal_nan ? " || isnan(a) && isnan(b)" : "");
  return for_each_element("isclose", text, {{"a", a}, {"b", b}, {"rtol", rtol}, {"atol", atol}});
}

bool allclose(const Operand& a, const Operand& b, double rtol, double atol, bool equal_nan) {
  return all(isclose(a, b, rtol, atol, equal_nan)).item<bool>();
}

}  // namespace ricci
