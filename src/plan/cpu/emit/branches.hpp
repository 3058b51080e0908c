// A choice that is the same in all lanes need not compute both of its values. It becomes a branch
// where that spares a costly function, and where it follows from indices, so that it is predicted.
#pragma once

#include <unordered_map>
#include <vector>

#include "plan/codegen/nodes.hpp"
#include "plan/cpu/nest.hpp"

namespace ricci::plan {

/// By such a Select: the nodes under it that must be computed before the branch, since both sides
/// or something else uses them.
using Branches = std::unordered_map<const ir::Expr*, std::vector<ir::ExprPtr>>;

/// Those of a map or a finaliser.
Branches find_branches(const Stage& stage, const IndicesByNode& indices);

}  // namespace ricci::plan
