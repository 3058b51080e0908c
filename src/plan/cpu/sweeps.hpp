// Schedules kernels that have several members (see `Sweep` in nest.hpp).
#pragma once

#include <optional>
#include <vector>

#include "plan/cpu/nest.hpp"
#include "plan/passes/lower_steps.hpp"

namespace ricci::plan {

/// Cuts the index into about so many pieces, of whole vectors where they are long enough.
void cut_into(SharedIndex& shared, std::int64_t pieces);

/// Each of `members` has its statement, and says whether it is stored. Absent if some piece is too
/// short for a tile.
std::optional<Nest> schedule_sweep(const std::vector<ir::TensorInfo>& tensors,
                                   std::vector<Stage> members, Sweep sweep, const Target& target);

Nest schedule_steps(const Steps& steps, const Target& target);

}  // namespace ricci::plan
