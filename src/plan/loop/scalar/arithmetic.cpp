#include "plan/loop/scalar/arithmetic.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "plan/loop/scalar/floats.hpp"

namespace ricci::plan::scalar {
namespace {

struct Division {
  Value quotient;
  Value remainder;
};

/// From a truncated division to one that rounds down.
Division round_down(const Division& cut, Value divisor) {
  const Value overshot = not_equal(cut.remainder, 0) & ((cut.remainder < 0) ^ (divisor < 0));
  return {select(overshot, cut.quotient - 1, cut.quotient),
          select(overshot, cut.remainder + divisor, cut.remainder)};
}

Division divide_in_turn(Value a, Value b) {
  // 0 and -1 could trap. For both, the quotient is the product, and nothing remains.
  const Value is_unsafe = less_unsigned(b + 1, 2);
  const Value divisor = select(is_unsafe, 1, b);
  const Value quotient = a / divisor;
  const Division exact = round_down({quotient, a - quotient * divisor}, divisor);
  return {select(is_unsafe, a * b, exact.quotient), exact.remainder};
}

/// Floats of this size are one apart, and so have a modest integer in their low bits. That
/// converts an I64 where no instruction does.
constexpr double kIntegerShift = 0x1.8p52;
constexpr std::int64_t kModest = std::int64_t{1} << 49;

Value modest_to_float(Value x) {
  if (x.element() == Element::I32) return convert(x, Element::F64);
  return from_bits(x + std::bit_cast<std::int64_t>(kIntegerShift)) - kIntegerShift;
}

Value modest_to_integer(Value x, Element element) {
  return convert(to_bits(x + kIntegerShift) - std::bit_cast<std::int64_t>(kIntegerShift), element);
}

/// Vectors have no integer division, but F64 is exact for modest operands. Half a unit more keeps
/// the quotient so far from whole numbers that the rounding of a reciprocal does no harm.
Value divide_by_floats(Value a, Value b, Value Division::* part) {
  const Value dividend = modest_to_float(a);
  const Value divisor = modest_to_float(b);
  const Value is_zero = equal(divisor, 0);
  const Value inverse = select(is_zero, 0, 1 / divisor);
  const Value quotient = floor((dividend + copy_sign(like(divisor, 0.5), divisor)) * inverse);
  if (part == &Division::quotient) return modest_to_integer(quotient, a.element());
  return modest_to_integer(mul_add(-quotient, divisor, select(is_zero, 0, dividend)), a.element());
}

Value divide_integers(Value a, Value b, Value Division::* part) {
  const auto known = b.as_integer();
  if (known > 0 && std::has_single_bit<std::uint64_t>(*known))
    return Division{a >> std::countr_zero<std::uint64_t>(*known), a & (*known - 1)}.*part;
  const auto in_turn = [&] { return divide_in_turn(a, b).*part; };
  const bool is_narrow = a.element() == Element::I32;
  // The compiler turns a narrow division by a constant into products.
  if (std::max(a.lanes(), b.lanes()) == 1 || (known && is_narrow)) return in_turn();
  const Value quick = divide_by_floats(a, b, part);
  if (is_narrow) return quick;
  return patch(quick, ~less_unsigned((a + kModest) | (b + kModest), 2 * kModest), in_turn);
}

Division divide_by_library(Value a, Value b) {
  const Value remainder = a.builder->call(loop::Function::Fmod, a, b);
  const Value quotient = a.builder->apply(loop::Op::Round, (a - remainder) / b);
  const Division exact = round_down({quotient, remainder}, b);
  return {select(equal(b, 0), a / b, exact.quotient), exact.remainder};
}

/// One part of the division. A fused multiply-add finds the remainder of a modest quotient.
Value divide_floats(Value a, Value b, Value Division::* part) {
  const auto slow = [&] { return divide_by_library(a, b).*part; };
  if (!can_fuse(a)) return slow();
  const Value quotient = floor(a / b);
  const Value is_modest =
      (abs(quotient) < std::ldexp(1.0, fraction_bits(a) - 2)) & (abs(b) < kInfinity);
  return patch(round_down({quotient, fma(-quotient, b, a)}, b).*part, ~is_modest, slow);
}

/// Whether one instruction can compare with `x`: it has no NaN to keep, and no zero to order.
bool is_plain_constant(Value x) {
  const auto known = x.as_real();
  return known && *known != 0 && !std::isnan(*known);
}

}  // namespace

bool has_extremes(Value x) {
  return x.builder->target().group.has_extremes && x.element() == Element::F32;
}

// Min and Max give their second operand on a tie or a NaN, so the two orders differ only there.
// An OR of the bits then keeps the NaN, or the sign of -0.
Value minimum(Value a, Value b) {
  if (has_extremes(a)) return a.builder->call(loop::Function::Minimum, a, b);
  if (is_plain_constant(b)) std::swap(a, b);
  if (!is_float(a.element()) || is_plain_constant(a)) return min(a, b);
  if (b.lanes() < a.lanes()) std::swap(a, b);
  // One limit for all lanes needs the OR only if it is a NaN or -0 itself.
  if (a.lanes() < b.lanes())
    return from_bits(to_bits(min(a, b)) | select(abs(a) > 0, 0, to_bits(a)));
  return from_bits(to_bits(min(a, b)) | to_bits(min(b, a)));
}

Value maximum(Value a, Value b) {
  if (has_extremes(a)) return a.builder->call(loop::Function::Maximum, a, b);
  if (b.as_real()) std::swap(a, b);
  if (!is_float(a.element()) || is_plain_constant(a)) return max(a, b);
  if (a.as_real() == 0 && !std::signbit(*a.as_real())) return select(b <= a, a, b);
  if (b.lanes() < a.lanes()) std::swap(a, b);
  // Adding -0 changes nothing.
  if (a.lanes() < b.lanes()) return max(a, b) + select(abs(a) > 0, -0.0, a);
  const Value first = to_bits(max(a, b));
  const Value second = to_bits(max(b, a));
  return from_bits((first | second) ^ sign_bit(from_bits(first ^ second)));
}

Value sign(Value x) {
  if (!is_float(x.element())) return max(min(x, 1), -1);
  // AVX has one instruction for both comparisons.
  const Target& target = x.builder->target();
  const bool has_avx = !target.is_gpu() && target.vector_bytes >= 32;
  return select(has_avx ? (x < 0) | (x > 0) : abs(x) > 0, copy_sign(like(x, 1), x), x);
}

Value floor_divide(Value a, Value b) {
  if (!is_float(a.element())) return divide_integers(a, b, &Division::quotient);
  const Value quotient = divide_floats(a, b, &Division::quotient);
  return select(equal(quotient, 0), copy_sign(quotient, a / b), quotient);
}

Value floor_modulo(Value a, Value b) {
  if (!is_float(a.element())) return divide_integers(a, b, &Division::remainder);
  return copy_sign(divide_floats(a, b, &Division::remainder), b);
}

Value repeated_product(Value base, std::uint64_t count) {
  if (count == 1) return base;
  const Value half = repeated_product(base, count / 2);
  return count % 2 == 0 ? half * half : half * half * base;
}

Value integer_power(Value base, Value exponent) {
  if (const auto known = exponent.as_integer(); known > 0) return repeated_product(base, *known);
  loop::Builder& builder = *base.builder;
  const int lanes = std::max(base.lanes(), exponent.lanes());
  const Value is_negative = exponent < 0;
  const Value bits = select(is_negative, exponent & 1, exponent);
  const Value product = builder.variable(builder.integer(1, {base.element(), lanes}));
  const Value square = builder.variable(builder.broadcast(base, lanes));
  // Exponents are nearly always small, which spares most rounds.
  constexpr int kFewBits = 6;
  const Value are_small = builder.apply(loop::Op::All, bits < (1 << kFewBits));
  const Value rounds = select(are_small, kFewBits, builder.integer(63));
  builder.loop(builder.integer(0), rounds, builder.integer(1), [&](Value bit) {
    const Value factor = builder.get(square);
    builder.set(product, builder.get(product) * select(equal((bits >> bit) & 1, 1), factor, 1));
    builder.set(square, factor * factor);
  });
  return select(is_negative & not_equal(abs(base), 1), 0, builder.get(product));
}

Value shift_left(Value x, Value count) {
  if (x.element() == Element::I32) return x << count;
  return select(less_unsigned(count, 64), x << (count & 63), 0);
}

Value shift_right(Value x, Value count) {
  return x >> (x.element() == Element::I32 ? count : select(less_unsigned(count, 64), count, 63));
}

}  // namespace ricci::plan::scalar
