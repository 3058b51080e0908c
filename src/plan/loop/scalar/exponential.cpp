#include "plan/loop/scalar/exponential.hpp"

#include <cmath>
#include <numbers>

#include "plan/loop/scalar/coefficients.hpp"
#include "plan/loop/scalar/functions.hpp"
#include "plan/loop/scalar/signs.hpp"

namespace ricci::plan::scalar {
namespace {

using std::numbers::ln2;
using std::numbers::log2e;

/// 2^n may be no float, so without Scale it goes in two factors, the last 2^±kReach. Only that
/// last product can leave the range.
constexpr int kReach = 80;

/// 2^(n + offset), which must be a normal number.
Value power_of_two(const Whole& n, int offset = 0) {
  return from_bits((n.bits + (offset - exponent_bias(n.value))) << fraction_bits(n.value));
}

/// e^|x| / 2, which is finite a little further than e^|x|.
Value half_exp_of_size(Value x) {
  const auto [n, rest] = reduce_exponent(at_most(abs(x), exponent_limit(x)));
  return scale(mul_add(expm1_of_rest(rest), 0.5, 0.5), n);
}

/// e^-|x|, before it is scaled by 2^n.
struct Decay {
  Whole n;
  Value unscaled;
};

Decay decay(Value x) {
  const auto [n, rest] = reduce_exponent(at_least(-abs(x), -exponent_limit(x)));
  return {n, mul_add(mul_add(evaluate(kExpm1, rest), rest, 1), rest, 1)};
}

}  // namespace

// With twice the exponent's bias, for the two factors of `scale`.
Whole round_exponent(Value x, double factor) {
  return round_product(x, factor, 2 * exponent_bias(x));
}

ReducedExponent reduce_exponent(Value x) {
  const Whole n = round_exponent(x, log2e);
  // The first part of ln(2) is so short that its product is exact.
  const Value coarse = mul_add(n.value, -by_type(x, kLn2Parts.single[0], kLn2Parts.wide[0]), x);
  return {n, mul_add(n.value, -by_type(x, kLn2Parts.single[1], kLn2Parts.wide[1]), coarse)};
}

Value expm1_of_rest(Value rest) { return mul_add(rest * rest, evaluate(kExpm1, rest), rest); }

Value exp2_of_rest(Value rest) { return mul_add(evaluate(kExp2, rest), rest, 1); }

Value scale_down(Value x, const Whole& n) {
  if (x.builder->target().has_scale) return scale(x, n);
  return x * power_of_two(n, kReach) * std::ldexp(1.0, -kReach);
}

Value scale(Value x, const Whole& n) {
  loop::Builder& builder = *x.builder;
  if (builder.target().has_scale) return builder.apply(loop::Op::Scale, x, n.value);
  const double reach = std::ldexp(1.0, kReach);
  // The sign bit is set from n = 2 on. Testing `n.value` would keep one more register in use.
  const Value shifted = n.bits << fraction_bits(x);
  const Value last = select(has_sign(from_bits(shifted)), like(x, reach), 1 / reach);
  return x * from_bits(shifted - to_bits(last)) * last;
}

Value exp_of_minus_size(Value x) {
  const auto [n, unscaled] = decay(x);
  return scale_down(unscaled, n);
}

Value exp(Value x) {
  const double limit = exponent_limit(x);
  const bool decays = is_never_positive(x);
  // Where `x` is a negation, that then moves into the multiply-adds.
  const auto [n, rest] = reduce_exponent(decays ? -at_most(-x, limit) : clamp(x, -limit, limit));
  const Value unscaled = mul_add(evaluate(kExp, rest), rest, 1);
  return decays ? scale_down(unscaled, n) : scale(unscaled, n);
}

Value exp2(Value x) {
  const double limit = exponent_limit(x) * log2e;
  x = clamp(x, -limit, limit);
  const Whole n = round_exponent(x, 1);
  return scale(exp2_of_rest(x - n.value), n);
}

Value expm1(Value x) {
  const auto [n, rest] = reduce_exponent(clamp(x, -40, by_type(x, 89, 710)));
  // Halved, since 2^n overflows before the result does.
  const Value half = power_of_two(n, -1);
  const Value result = mul_add(half, expm1_of_rest(rest), half - 0.5) * 2;
  return select(abs(x) < 0x1p-60, x, result);
}

Value sinh(Value x) {
  const Value half = half_exp_of_size(x);
  const Value square = x * x;
  const Value near_zero = mul_add(x * square, evaluate(kSinh, square), x);
  return select(square < 1, near_zero, copy_sign(half - 0.25 / half, x));
}

Value cosh(Value x) {
  const Value half = half_exp_of_size(x);
  return half + 0.25 / half;
}

// tanh(x) = t / (t + 2), where t = e^2x - 1.
Value tanh(Value x) {
  const double saturated = by_type(x, 9.5, 19.5);
  const Value size = at_most(abs(x), saturated);
  const Whole n = round_exponent(size, 2 * log2e);
  // One part of ln(2) will do: where n is large, the result hardly depends on the rest.
  const Value rest = mul_add(n.value, -ln2 / 2, size);
  const Value half_of_t = mul_add(rest * rest, evaluate(kTanh, rest), rest);
  const Value power = power_of_two(n);
  const Value half = mul_add(power, half_of_t, mul_add(power, 0.5, -0.5));
  return copy_sign(half / (half + 1), x);
}

Value sigmoid(Value x) {
  const Value small = exp_of_minus_size(x);
  return select(x < 0, small, 1) / (small + 1);
}

Value silu(Value x) {
  const auto [n, unscaled] = decay(x);
  // Scaled last, since x × e^x is normal a little further than e^x.
  const Value negative = scale_down(at_least(x, -exponent_limit(x)) * unscaled, n);
  return select(x < 0, negative, x) / (scale_down(unscaled, n) + 1);
}

}  // namespace ricci::plan::scalar
