// Makes one kernel of some statements.
#pragma once

#include <optional>
#include <vector>

#include "plan/gpu/group_nest.hpp"
#include "plan/target.hpp"

namespace ricci::plan::gpu {

/// Schedules a nest that `link` gave. Absent if it does not fit the target, which a single
/// statement always does. `root`, if not null, is one of its `alternatives`.
std::optional<Nest> schedule(const Nest& linked, const Target& target,
                             const Schedule* root = nullptr);

/// Up to so many schedules for the root, the best first.
std::vector<Schedule> alternatives(Nest linked, const Target& target, int most);

/// The estimate alone, which is quicker to make. Infinite if that root does not fit.
double cycles_with(Nest linked, const Target& target, const Schedule& root);

}  // namespace ricci::plan::gpu
