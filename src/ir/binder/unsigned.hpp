// A u64 is computed as the I64 with the same bits. Sums, products and bits come out the same, and
// all else is written here in signed operations, so that no later stage need know of it.
#pragma once

#include "ir/expr.hpp"

namespace ricci::ir::binder {

/// An expression of type I64, and whether it stands for a u64.
struct Integer {
  ExprPtr bits;
  bool is_unsigned = false;
};

/// Takes the order of u64 to that of I64, and back.
ExprPtr with_top_bit_flipped(const ExprPtr& bits);

/// `type` is a compute type.
ExprPtr from_unsigned(const ExprPtr& bits, DType type);

/// By value, where at least one is unsigned.
ExprPtr is_less(const Integer& a, const Integer& b);
ExprPtr is_equal(const Integer& a, const Integer& b);

/// Null for an operation that does not heed the sign.
ExprPtr apply_unsigned(Op op, const ExprPtr& a, const ExprPtr& b);

}  // namespace ricci::ir::binder
