// Which stage computes which, and how much of it for one box.
#pragma once

#include <optional>
#include <vector>

#include "plan/cpu/nest.hpp"

namespace ricci::plan {

/// Sets each stage's parent, level, reach and extents. The parent is the innermost stage under
/// which all its readers lie.
void link_stages(Nest& nest);

/// Those kept indices of the root whose blocks never share an element of a stored stage. Absent if
/// the blocks would not cover such a stage.
std::optional<ir::IndexSet> indices_that_tasks_may_cut(const Nest& nest);

bool is_under(const Nest& nest, int stage, int ancestor);

/// The reach of each index of `stage`, over the indices of `ancestor`, which may be itself.
std::vector<Reach> reach_from(const Nest& nest, int stage, int ancestor);

/// The extents of a child's box, given those of its parent's block.
Dims box_of(const Nest& nest, const Stage& child, Dims block);

/// How much of a tensor the stages read for one point of the root.
double least_bytes_needed(const Nest& nest, int tensor);

/// Whether a stage would compute a child for all of a sparse index, which no nest may.
bool holds_along_sparse_range(const Nest& nest);

}  // namespace ricci::plan
