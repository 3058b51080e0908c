// The error function and its kin.
#include <cmath>
#include <numbers>

#include "plan/loop/scalar/coefficients.hpp"
#include "plan/loop/scalar/exponential.hpp"
#include "plan/loop/scalar/functions.hpp"

namespace ricci::plan::scalar {
namespace {

/// The smooth part of erfcx(size), which is (1 + bulge) / (1 + 2 size). It is from 0 to 0.3.
Value bulge(Value size) {
  const Value bounded = at_most(size, 0x1p60);
  const Value position = bounded / (bounded + by_type(size, 2, 3));
  return position * evaluate(kErfcx, position - 0.5);
}

/// (1 + excess) / (1 + 2 size).
Value over_line(Value excess, Value size) { return mul_add(excess, 0.5, 0.5) / (size + 0.5); }

/// e^(±size²) as 2^n × (1 + excess).
struct Gaussian {
  Whole n;
  Value excess;
};

/// The exponential would magnify the rounding of the square, so that is carried along.
Gaussian gaussian(Value size, bool grows) {
  const Value bounded = at_most(size, std::sqrt(exponent_limit(size)));
  const Pair square = exact_product(bounded, grows ? bounded : -bounded);
  const auto [n, rest] = reduce_exponent(square.high);
  return {n, expm1_of_rest(rest + square.low)};
}

Value erfc_of_size(Value size) {
  const auto [n, excess] = gaussian(size, false);
  const Value extra = bulge(size);
  return scale_down(over_line(mul_add(extra, excess, extra + excess), size), n);
}

/// Beyond this an F32 erf is ±1.
constexpr double kSaturated = 4.5;

/// For F32: the y at which y / sqrt(1 + y²) is erf(x). That levels off as erf does, and hides the
/// error of a large y.
Value stretched(Value x) {
  x = clamp(x, -kSaturated, kSaturated);
  return mul_add(x, evaluate(kErf, x * x), x);
}

}  // namespace

Value erf(Value x) {
  if (is_single(x)) {
    const Value y = stretched(x);
    return y / sqrt(mul_add(y, y, 1));
  }
  const Value square = x * x;
  const Value near_zero = mul_add(x, evaluate(kErf, square), x);
  return select(square < 1, near_zero, copy_sign(1 - erfc_of_size(abs(x)), x));
}

Value erfc(Value x) {
  const Value tail = erfc_of_size(abs(x));
  return select(x < 0, 2 - tail, tail);
}

Value erfcx(Value x) {
  const Value size = abs(x);
  const Value tail = over_line(bulge(size), size);
  const auto [n, excess] = gaussian(size, true);
  return select(x < 0, scale(mul_add(excess, 2, 2), n) - tail, tail);
}

// erfinv(x) / x is smooth in w = -log(1 - x²), and grows as its square root.
Value erfinv(Value x) {
  const Value size = abs(x);
  const Value w = -log(can_fuse(x) ? fma(-x, x, 1) : (1 - size) * (1 + size));
  const double border = by_type(x, 4, 6);
  const Value middle = evaluate(kErfinvMiddle, w - by_type(x, 0, 2));
  const Value tail = evaluate(kErfinvTail, sqrt(w) - by_type(x, 2.5, 3.5));
  return x * select(w < border, middle + 1, select(w < kInfinity, tail, w));
}

Value gelu(Value x) {
  const Value size = abs(x) * (std::numbers::sqrt2 / 2);
  Value tail;
  if (is_single(x)) {
    // Half of 1 - y / sqrt(1 + y²), in a form that does not cancel.
    const Value y = stretched(size);
    const Value square = mul_add(y, y, 1);
    tail = select(size < kSaturated, 0.5 / mul_add(y, sqrt(square), square), 0);
  } else {
    tail = erfc_of_size(size) * 0.5;
  }
  const Value gate = select(x < 0, tail, 1 - tail);
  // The gate is 0 long before this bound, which keeps -inf from giving NaN.
  return at_least(x, -100) * gate;
}

}  // namespace ricci::plan::scalar
