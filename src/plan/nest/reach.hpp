// Which stage computes which, and how much of it for one box.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "plan/nest/nest.hpp"

namespace ricci::plan {

/// Sets each stage's parent, level, reach and extents. The parent is the innermost stage under
/// which all its readers lie.
void link_stages(Nest& nest);

/// All of an index or an axis.
inline Reach whole(std::int64_t extent) { return {{}, 0, extent - 1}; }

/// `outer`, with each of its indices running over that index's own reach.
Reach compose(const Reach& outer, const std::vector<Reach>& inner);

/// Those kept indices of the root whose blocks never share an element of a stored stage. Absent if
/// the blocks would not cover such a stage.
std::optional<ir::IndexSet> indices_that_tasks_may_cut(const Nest& nest);

bool is_under(const Nest& nest, int stage, int ancestor);

/// The reach of each index of `stage`, over the indices of `ancestor`, which may be itself.
std::vector<Reach> reach_from(const Nest& nest, int stage, int ancestor);

/// How many positions it has over a box of these extents.
std::int64_t extent_of(const Reach& reach, std::span<const std::int64_t> extents);

/// The extents of a child's box, given those of its parent's block.
Dims box_of(const Nest& nest, const Stage& child, Dims block);

}  // namespace ricci::plan
