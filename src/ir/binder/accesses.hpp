// Reads and targets as accesses: every subscript is proved inside its axis, checked before the
// statement runs, or given an edge.
#pragma once

#include <array>

#include "ir/binder/context.hpp"

namespace ricci::ir::binder {

ExprPtr lower_read(Context& context, const Node& node);

/// The access to a tensor that exists: one that is read, or the target of `=`, `+=` or `-=`.
Access lower_access(Context& context, const Use& use);

/// Makes the target of `:=`, with the axes that its subscripts span.
Access make_target(Context& context, DType dtype);

/// Has the program check an affine subscript at the first and the last value of a ragged index,
/// wherever that `has_values`.
void require_ends_inside(Context& context, const Use& use, const Slot& slot, int index,
                         const std::array<ExprPtr, 2>& ends, const ExprPtr& has_values);

}  // namespace ricci::ir::binder
