// Rewrites of reductions whose sparse ranges no loop could follow as they stand.
#pragma once

#include "ir/program.hpp"
#include "plan/target.hpp"

namespace ricci::plan {

/// Whether a sparse range is that of a kept index, and depends on a reduced one.
bool has_reduced_owner(const ir::Statement& statement);

/// Bounds that owner in turn, by the first and the last of its values whose range holds the index:
///
///   dw[e] := dy[i] * x[e] if ptr[i] <= e && e < ptr[i+1]   →   ... && first[e] <= i && i < end[e]
///
/// Appends the statements that make those two tables.
ir::Statement bound_owner(ir::Program& program, ir::Statement statement, const Target& target);

/// Appends a lowered reduction. A GPU first reduces each sparse range on its own.
void append_reduction(ir::Program& program, ir::Statement statement, const Target& target);

}  // namespace ricci::plan
