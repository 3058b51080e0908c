// The circular functions and their inverses.
#include <numbers>

#include "plan/loop/scalar/coefficients.hpp"
#include "plan/loop/scalar/floats.hpp"
#include "plan/loop/scalar/functions.hpp"

namespace ricci::plan::scalar {
namespace {

using std::numbers::inv_pi;
using std::numbers::pi;

/// x - count × pi, for an x that `beyond_reduction` leaves alone. Nearly all bits may cancel.
Value subtract_pi(Value x, Value count) {
  if (is_single(x) && !can_fuse(x)) {
    const Value wide = subtract_pi(convert(x, Element::F64), convert(count, Element::F64));
    return convert(wide, Element::F32);
  }
  const Polynomial& parts = can_fuse(x) ? kPiParts : kShortPiParts;
  for (const double part : is_single(x) ? parts.single : parts.wide) x = mul_add(count, -part, x);
  return x;
}

/// Huge angles need hundreds of bits of pi, which the C library has.
Value beyond_reduction(Value x, loop::Function function, Value usual) {
  const double limit = by_type(x, 0x1p17, can_fuse(x) ? 0x1p40 : 0x1p20);
  return patch(usual, abs(x) > limit, [&] { return x.builder->call(function, x); });
}

/// x + x³ × polynomial(x²).
Value odd_series(const Polynomial& polynomial, Value x, Value square) {
  return mul_add(x * square, evaluate(polynomial, square), x);
}

/// A sign bit where `n` is odd.
Value parity(const Whole& n) { return n.bits << (bits_of(n.bits.element()) - 1); }

/// asin(|x|) itself up to 1/2. Past that, half of acos(|x|), by the half-angle formula.
Value small_arc(Value x, Value is_steep) {
  const Value square = select(is_steep, mul_add(abs(x), -0.5, 0.5), x * x);
  return odd_series(kAsin, select(is_steep, sqrt(square), abs(x)), square);
}

/// The angle of the point (x, y), with neither negative.
Value angle_in_quadrant(Value y, Value x, Value ratio) {
  const Value angle = odd_series(kAtan, ratio, ratio * ratio);
  return select(y > x, pi / 2 - angle, angle);
}

}  // namespace

Value sin(Value x) {
  const Value size = abs(x);
  const Whole n = round_product(size, inv_pi);
  const Value rest = subtract_pi(size, n.value);
  const Value sine = flip_sign(odd_series(kSin, rest, rest * rest), parity(n) ^ sign_bit(x));
  return beyond_reduction(x, loop::Function::Sin, sine);
}

// cos(x) = ±sin(x - (n - 1/2) pi).
Value cos(Value x) {
  const Whole n = round_product(mul_add(x, inv_pi, 0.5), 1);
  const Value rest = subtract_pi(x, n.value - 0.5);
  const Value sine = odd_series(kSin, rest, rest * rest);
  return beyond_reduction(x, loop::Function::Cos, flip_sign(sine, parity(n)));
}

Value tan(Value x) {
  const Value size = abs(x);
  const Whole n = round_product(size, 2 * inv_pi);
  const Value rest = subtract_pi(size, n.value * 0.5);
  const Value tangent = odd_series(kTan, rest, rest * rest);
  const Value result = select(parity(n) < 0, -1 / tangent, tangent);
  return beyond_reduction(x, loop::Function::Tan, flip_sign(result, sign_bit(x)));
}

Value asin(Value x) {
  const Value is_steep = abs(x) > 0.5;
  const Value arc = small_arc(x, is_steep);
  return copy_sign(select(is_steep, mul_add(arc, -2, pi / 2), arc), x);
}

Value acos(Value x) {
  const Value is_steep = abs(x) > 0.5;
  const Value arc = copy_sign(small_arc(x, is_steep), x);
  return select(is_steep, mul_add(arc, 2, select(x < 0, pi, like(x, 0))), pi / 2 - arc);
}

Value atan(Value x) {
  const Value size = abs(x);
  return copy_sign(angle_in_quadrant(size, like(x, 1), min(1 / size, size)), x);
}

Value atan2(Value y, Value x) {
  const Value up = abs(y);
  const Value across = abs(x);
  // The two orders keep a NaN of either. A tie may be 0 / 0 or inf / inf.
  const Value ratio =
      select(equal(up, across), convert(up > 0, x.element()), min(up, across) / max(across, up));
  const Value angle = angle_in_quadrant(up, across, ratio);
  return copy_sign(select(has_sign(x), pi - angle, angle), y);
}

}  // namespace ricci::plan::scalar
