// dw[k,o] := times(g[n,o], x[n,k])
//
// Testing each g for 0 would halve the speed of such a sum. But the test only matters where the
// plain sum is NaN. So a tile first adds plain products, and starts again with care if it got a
// NaN.
#pragma once

#include <unordered_set>

#include "ir/program.hpp"

namespace ricci::plan {

using Nodes = std::unordered_set<const ir::Expr*>;

/// The nodes of the body in which zero wins, and which a first try may compute plainly.
Nodes hasty_nodes(const ir::Statement& statement);

/// Whether the accumulator may multiply the two operands of the body itself.
bool takes_factors(const ir::Statement& statement, const Nodes* hasty);

}  // namespace ricci::plan
