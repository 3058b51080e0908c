// Powers and roots.
#include <cmath>
#include <numbers>

#include "plan/loop/scalar/arithmetic.hpp"
#include "plan/loop/scalar/coefficients.hpp"
#include "plan/loop/scalar/exponential.hpp"
#include "plan/loop/scalar/functions.hpp"
#include "plan/loop/scalar/logarithm.hpp"

namespace ricci::plan::scalar {
namespace {

/// The logarithm of a positive finite F64 to some 64 bits, as 2 atanh(s) = 2s + 2s³/3 + ...
Pair long_logarithm(Value x) {
  const auto [exponent, rest] = reduce_argument(x);
  const Pair divisor = exact_sum(like(x, 2), rest);
  const Value inverse = 1 / divisor.high;
  const Value s = rest * inverse;
  const Pair back = exact_product(s, divisor.high);
  const Value s_low = (rest - back.high - back.low - s * divisor.low) * inverse;

  constexpr double kTwoThirds = 2.0 / 3;
  constexpr double kRestOfTwoThirds = 0x1p-53 / 3;
  const Pair square = exact_product(s, s);
  const Pair cube = exact_product(square.high, s);
  const Pair cubic = exact_product(cube.high, like(x, kTwoThirds));
  const Value higher = mul_add(square.high, evaluate(kLongLog, square.high), kRestOfTwoThirds);
  Value low = mul_add(mul_add(square.low, s, cube.low), kTwoThirds, cubic.low);
  low = mul_add(s_low, 2 / (1 - square.high), mul_add(cube.high, higher, low));

  const Pair series = exact_sum(s + s, cubic.high);
  const Pair whole = exact_sum(exponent * kLn2Parts.wide[0], series.high);
  return exact_sum(whole.high, mul_add(exponent, kLn2Parts.wide[1], low + series.low + whole.low));
}

/// The exponential magnifies the error of y × log(size) by up to 700.
Value wide_power(Value size, Value y) {
  const Pair logarithm = long_logarithm(size);
  const Pair product = exact_product(with_special_logarithms(size, logarithm.high), y);
  const double limit = exponent_limit(y);
  const Value low = select(abs(product.high) < limit, mul_add(logarithm.low, y, product.low), 0);
  const auto [n, rest] = reduce_exponent(clamp(product.high, -limit, limit));
  return scale(expm1_of_rest(rest + low) + 1, n);
}

/// The logarithm and its product are F64; the rest is F32.
Value single_power(Value size, Value y) {
  // On most GPUs F64 is slow or absent.
  if (y.builder->target().is_gpu()) return y.builder->call(loop::Function::Pow, size, y);
  const auto widen = [](Value x) { return convert(x, Element::F64); };
  const auto [exponent, rest] = reduce_argument(size);
  const Value logarithm = mul_add(widen(rest), evaluate(kLog2OfSingle, widen(rest)),
                                  widen(with_special_logarithms(size, exponent)));
  const double limit = exponent_limit(y) * std::numbers::log2e;
  const Value product = clamp(logarithm * widen(y), -limit, limit);
  const Whole n = round_exponent(convert(product, Element::F32), 1);
  return scale(exp2_of_rest(convert(product - widen(n.value), Element::F32)), n);
}

Value general_power(Value x, Value y) {
  const Value size = abs(x);
  // Beyond this every power is 0, 1 or infinite, and 1^inf needs no case of its own.
  const Value bounded = clamp(y, -0x1p70, 0x1p70);
  const Value magnitude = is_single(x) ? single_power(size, bounded) : wide_power(size, bounded);
  const Value is_whole = equal(floor(y), y);
  const Value is_odd = is_whole & not_equal(floor(y * 0.5), y * 0.5);
  const Value has_no_root = ~is_whole & (x < 0) & (x > -kInfinity);
  const Value result =
      select(has_no_root, kNan, select(is_odd, copy_sign(magnitude, x), magnitude));
  return select(equal(y, 0) | equal(x, 1), 1, result);
}

/// Absent where the exponent has no short way. Each product adds up to 1 ulp to the error.
Value constant_power(Value x, double y) {
  if (y == 0) return like(x, 1);
  if (std::abs(y) < 3 && y - std::floor(y) == 0.5) {
    // Unlike the square root, the power takes -0 as 0 and -inf as inf.
    const Value root = abs(sqrt(select(equal(x, -kInfinity), kInfinity, x)));
    Value result = y > 0 ? root : 1 / root;
    for (int n = 1; n < std::abs(y); ++n) result = y > 0 ? result * abs(x) : result / abs(x);
    return result;
  }
  if (y != std::floor(y) || std::abs(y) > 1024) return {};
  const auto multiply = [y](Value base) {
    return repeated_product(y > 0 ? base : 1 / base, static_cast<std::uint64_t>(std::abs(y)));
  };
  if (y >= -2 && y <= 4) return multiply(x);
  if (!is_single(x) || x.builder->target().is_gpu()) return {};
  return convert(multiply(convert(x, Element::F64)), Element::F32);
}

}  // namespace

Value pow(Value x, Value y) {
  const auto known = y.as_real();
  const Value shortcut = known ? constant_power(x, *known) : Value{};
  return shortcut ? shortcut : general_power(x, y);
}

Value rsqrt(Value x) { return 1 / sqrt(x); }

Value cbrt(Value x) {
  const Value size = abs(x);
  const auto [exponent, rest] = reduce_argument(size);
  const Whole third = round_exponent(exponent, 1.0 / 3);
  const Value left = mul_add(third.value, -3, exponent);
  const Value cube = (rest + 1) * mul_add(mul_add(left, 0.25, 0.75), left, 1);  // 2^left
  const Value guess = evaluate(kCbrt, cube - 1);
  // Each step of Newton's method doubles the digits.
  const auto improve = [&](Value root) {
    return mul_add(cube / (root * root) - root, 1.0 / 3, root);
  };
  const Value root = is_single(x) ? improve(guess) : improve(improve(guess));
  return select((size > 0) & (size < kInfinity), copy_sign(scale(root, third), x), x);
}

Value hypot(Value x, Value y) {
  // Moves the larger operand to where its square neither overflows nor loses bits.
  const double far = by_type(x, 0x1p50, 0x1p400);
  const double step = by_type(x, 0x1p90, 0x1p700);
  const Value larger = max(abs(x), abs(y));
  const auto factor = [&](double of_large) {
    return select(larger > far, of_large, select(larger < 1 / far, 1 / of_large, like(x, 1)));
  };
  const Value a = x * factor(1 / step);
  const Value b = y * factor(1 / step);
  const Value is_infinite = equal(abs(x), kInfinity) | equal(abs(y), kInfinity);
  return select(is_infinite, kInfinity, sqrt(mul_add(a, a, b * b)) * factor(step));
}

}  // namespace ricci::plan::scalar
