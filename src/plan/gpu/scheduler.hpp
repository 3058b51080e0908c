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

/// If groups share the root's reduced indices, has each store its part in a new one of `tensors`,
/// and gives the statement that joins them.
std::optional<ir::Statement> store_parts(Nest& nest, std::vector<ir::TensorInfo>& tensors);

/// Into how many pieces groups cut a reduced index of the root.
std::int64_t pieces_of(const Stage& root, int index);

}  // namespace ricci::plan::gpu
