// The derivative of each scalar operation.
#pragma once

#include "ir/expr.hpp"

namespace ricci::diff {

/// How much a result changes with some value. Where `guard` fails that is nothing, whatever
/// `value` is there, NaN included. A null guard always holds.
struct Adjoint {
  ir::ExprPtr value;
  ir::ExprPtr guard = nullptr;
};

/// Whether a float operation's value varies smoothly with its float operands.
bool has_slope(ir::Op op);

/// What `upstream`, the adjoint of a node, means for one of its operands. `result` gives the
/// node's value: it is the node, or a read of where that was kept.
Adjoint pull_back(const ir::Expr& node, int operand, const ir::ExprPtr& result,
                  const ir::ExprPtr& upstream);

}  // namespace ricci::diff
