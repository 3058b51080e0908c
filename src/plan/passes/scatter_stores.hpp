// Scatters that need no totals, and so touch only the elements that they address.
#pragma once

#include <optional>
#include <vector>

#include "ir/program.hpp"
#include "plan/target.hpp"

namespace ricci::plan {

/// The updates that take the scatter's place. Absent if it is of no such kind.
std::optional<std::vector<ir::Statement>> as_stores(const ir::Program& program,
                                                    const ir::Statement& scatter,
                                                    const Target& target);

}  // namespace ricci::plan
