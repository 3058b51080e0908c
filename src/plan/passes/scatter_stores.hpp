// Scatters that need no totals, and so touch only the elements that they address.
#pragma once

#include <optional>
#include <vector>

#include "ir/program.hpp"
#include "plan/target.hpp"

namespace ricci::plan {

/// Whether it is a scatter by data whose points replace elements, and read none of them.
bool may_become_stores(const ir::Program& program, const ir::Statement& scatter);

/// Whether its filter lets only one point reach each element. Its common nodes must be shared.
bool names_one_point(const ir::Statement& scatter);

/// The updates that take the scatter's place. Absent if it is of no such kind.
std::optional<std::vector<ir::Statement>> as_stores(const ir::Program& program,
                                                    const ir::Statement& scatter,
                                                    const Target& target);

}  // namespace ricci::plan
