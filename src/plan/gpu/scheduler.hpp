// Makes one kernel of some statements.
#pragma once

#include <optional>
#include <vector>

#include "plan/gpu/group_nest.hpp"
#include "plan/target.hpp"

namespace ricci::plan::gpu {

/// The last statement is the root, and the others are held. Absent if that does not fit the target,
/// which a single statement always does.
std::optional<Nest> schedule(const std::vector<ir::TensorInfo>& tensors,
                             const std::vector<ir::Statement>& statements, const Target& target);

/// If groups share the root's reduced indices, has each store its part in a new one of `tensors`,
/// and gives the statement that joins them.
std::optional<ir::Statement> store_parts(Nest& nest, std::vector<ir::TensorInfo>& tensors);

/// Into how many pieces groups cut a reduced index of the root.
std::int64_t pieces_of(const Stage& root, int index);

}  // namespace ricci::plan::gpu
