#include "plan/loop/scalar/logarithm.hpp"

#include <cmath>
#include <numbers>

#include "plan/loop/scalar/coefficients.hpp"
#include "plan/loop/scalar/exponential.hpp"
#include "plan/loop/scalar/functions.hpp"

namespace ricci::plan::scalar {
namespace {

using std::numbers::ln2;

/// `bias` is what the exponent's bits hold for 2^0.
ReducedArgument reduce_normal(Value x, Value bias) {
  const Value lowest = to_bits(like(x, std::numbers::sqrt2 / 2));
  const Value moved = to_bits(x) + (to_bits(like(x, 1)) - lowest);
  const Value fraction = moved & ((std::int64_t{1} << fraction_bits(x)) - 1);
  // By way of I32, since few processors convert a vector of I64.
  const Value exponent = convert(shr_unsigned(moved, fraction_bits(x)), Element::I32);
  return {convert(exponent, x.element()) - bias, from_bits(fraction + lowest) - 1};
}

/// log(1 + rest) - rest.
Value log_curve(Value rest) {
  if (is_single(rest)) return rest * rest * evaluate(kLog, rest);
  // log(1 + rest) = 2 atanh(s), whose series is shorter, and 2s = rest - s × rest.
  const Value s = rest / (rest + 2);
  const Value square = s * s;
  return s * mul_add(square, evaluate(kLog, square), -rest);
}

Value log_of_rest(Value rest) {
  return is_single(rest) ? mul_add(rest * rest, evaluate(kLog, rest), rest)
                         : log_curve(rest) + rest;
}

/// For a finite x > -1. The second term makes up for the rounding of 1 + x.
Value finite_log1p(Value x) {
  const Value sum = x + 1;
  const auto [exponent, rest] = reduce_normal(sum, like(x, exponent_bias(x)));
  return mul_add(exponent, ln2, log_curve(rest) + (x - (sum - 1)) / sum + rest);
}

/// log(1 + `usual`), or log(2x) where x is so large that the two agree and `usual` may overflow.
Value inverse_hyperbolic(Value x, Value usual) {
  const Value is_large = x > 0x1p60;
  const Value result = finite_log1p(select(is_large, x, usual)) + select(is_large, ln2, like(x, 0));
  return select(x < kInfinity, result, x);
}

}  // namespace

ReducedArgument reduce_argument(Value x) {
  const int bias = exponent_bias(x);
  const int lift = fraction_bits(x);
  const Value is_subnormal = x < std::ldexp(1.0, 1 - bias);
  return reduce_normal(select(is_subnormal, x * std::ldexp(1.0, lift), x),
                       select(is_subnormal, bias + lift, like(x, bias)));
}

Value with_special_logarithms(Value x, Value logarithm) {
  const Value not_positive = select(equal(x, 0), -kInfinity, like(x, kNan));
  return select(x > 0, select(x < kInfinity, logarithm, x), not_positive);
}

Value log(Value x) {
  const auto [exponent, rest] = reduce_argument(x);
  return with_special_logarithms(x, mul_add(exponent, ln2, log_of_rest(rest)));
}

Value log2(Value x) {
  const auto [exponent, rest] = reduce_argument(x);
  return with_special_logarithms(x, mul_add(log_of_rest(rest), std::numbers::log2e, exponent));
}

Value binade(Value x) {
  const std::int64_t exponents = std::int64_t{2 * exponent_bias(x) + 1} << fraction_bits(x);
  return select(is_nan(x), x, from_bits(to_bits(x) & exponents));
}

Value log10(Value x) {
  constexpr double kLog10Of2 = 0.30102999566398119521;
  constexpr double kFactor = std::numbers::log10e;
  const auto [exponent, rest] = reduce_argument(x);
  const Value small = mul_add(rest, kFactor, log_curve(rest) * kFactor);
  return with_special_logarithms(x, mul_add(exponent, kLog10Of2, small));
}

Value log1p(Value x) { return copy_sign(with_special_logarithms(x + 1, finite_log1p(x)), x); }

Value asinh(Value x) {
  const Value size = abs(x);
  const Value square = x * x;
  return copy_sign(inverse_hyperbolic(size, size + square / (sqrt(square + 1) + 1)), x);
}

Value acosh(Value x) {
  const Value excess = x - 1;
  const Value usual = excess + sqrt(mul_add(excess, excess, excess + excess));
  return select(x < 1, kNan, inverse_hyperbolic(x, usual));
}

Value atanh(Value x) {
  const Value size = abs(x);
  return copy_sign(log1p((size + size) / (1 - size)) * 0.5, x);
}

Value softplus(Value x) { return at_least(x, 0) + finite_log1p(exp_of_minus_size(x)); }

}  // namespace ricci::plan::scalar
