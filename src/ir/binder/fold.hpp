// Builds expressions, and works out at once what depends on no data: `size(x,0) - 1` becomes one
// `Known`, and `-2.5` one `Constant`.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/expr.hpp"

namespace ricci::ir::binder {

/// What folding does where an integer overflows. Values wrap; sizes and subscripts do not.
enum class OnOverflow : std::uint8_t { Wrap, Throw };

ExprPtr fold(Op op, std::vector<ExprPtr> operands, OnOverflow overflow = OnOverflow::Wrap);
ExprPtr fold_cast(ExprPtr operand, DType dtype);

/// The value of a Bool or I64 that is a `Constant` or a `Known`.
std::optional<std::int64_t> integer_in(const Expr& expr);

/// `expr + offset`. An offset other than the two bases is a `Known`, so that kernels are shared.
ExprPtr shifted(ExprPtr expr, std::int64_t offset);

}  // namespace ricci::ir::binder
