#include "ir/binder/unsigned.hpp"

#include <limits>

#include "ir/binder/fold.hpp"

namespace ricci::ir::binder {
namespace {

using Limits = std::numeric_limits<std::int64_t>;

ExprPtr integer(std::int64_t value) { return constant(value, DType::I64); }
ExprPtr with(Op op, const ExprPtr& a, const ExprPtr& b) { return fold(op, {a, b}); }
ExprPtr with(Op op, const ExprPtr& a, std::int64_t b) { return with(op, a, integer(b)); }
ExprPtr has_top_bit(const ExprPtr& bits) { return with(Op::Less, bits, 0); }
ExprPtr halved(const ExprPtr& bits) {
  return with(Op::BitAnd, with(Op::Shr, bits, 1), Limits::max());
}

/// 1 or 0.
ExprPtr reaches(const ExprPtr& a, const ExprPtr& b) {
  return fold_cast(with(Op::LessEqual, with_top_bit_flipped(b), with_top_bit_flipped(a)),
                   DType::I64);
}

/// Twice the quotient of half the dividend is short by 1 at most.
ExprPtr quotient(const ExprPtr& a, const ExprPtr& b) {
  const ExprPtr near = fold(
      Op::Select, {has_top_bit(b), integer(0), with(Op::Shl, with(Op::FloorDiv, halved(a), b), 1)});
  return with(Op::Add, near, reaches(with(Op::Sub, a, with(Op::Mul, near, b)), b));
}

}  // namespace

ExprPtr with_top_bit_flipped(const ExprPtr& bits) { return with(Op::BitXor, bits, Limits::min()); }

ExprPtr from_unsigned(const ExprPtr& bits, DType type) {
  if (!is_inexact(type)) return fold_cast(bits, type);
  const DType real = real_type(type);
  // The lowest bit stays, since it may break a tie.
  const ExprPtr half = fold_cast(with(Op::BitOr, halved(bits), with(Op::BitAnd, bits, 1)), real);
  return fold_cast(
      fold(Op::Select, {has_top_bit(bits), with(Op::Add, half, half), fold_cast(bits, real)}),
      type);
}

ExprPtr is_less(const Integer& a, const Integer& b) {
  const ExprPtr by_bits =
      with(Op::Less, with_top_bit_flipped(a.bits), with_top_bit_flipped(b.bits));
  if (!a.is_unsigned) return with(Op::Or, has_top_bit(a.bits), by_bits);
  return b.is_unsigned ? by_bits : with(Op::And, fold(Op::Not, {has_top_bit(b.bits)}), by_bits);
}

ExprPtr is_equal(const Integer& a, const Integer& b) {
  const ExprPtr by_bits = with(Op::Equal, a.bits, b.bits);
  if (a.is_unsigned == b.is_unsigned) return by_bits;
  return with(Op::And, fold(Op::Not, {has_top_bit(a.bits)}), by_bits);
}

ExprPtr apply_unsigned(Op op, const ExprPtr& a, const ExprPtr& b) {
  const auto unless_by_zero = [&](const ExprPtr& at_zero, const ExprPtr& value) {
    return fold(Op::Select, {with(Op::Equal, b, 0), at_zero, value});
  };
  switch (op) {
    case Op::Abs:
    case Op::Relu:
      return a;
    case Op::Sign:
      return fold_cast(with(Op::NotEqual, a, 0), DType::I64);
    case Op::FloorDiv:
      return unless_by_zero(integer(0), quotient(a, b));
    case Op::Mod:
      return unless_by_zero(integer(0), with(Op::Sub, a, with(Op::Mul, quotient(a, b), b)));
    case Op::Shr:
      return unless_by_zero(a, with(Op::Shr, halved(a), with(Op::Sub, b, 1)));
    case Op::Pow: {
      if (integer_in(*b)) return nullptr;
      // Powers of odd numbers repeat after 2^62 steps, and those of even ones are 0 by then.
      const ExprPtr lowered = with(Op::BitOr, with(Op::BitAnd, b, Limits::max()), 1LL << 62);
      return with(Op::Pow, a, fold(Op::Select, {has_top_bit(b), lowered, b}));
    }
    default:
      return nullptr;
  }
}

}  // namespace ricci::ir::binder
