// How tasks share an update whose subscripts depend on data, with no atomics.
#pragma once

#include <vector>

#include "ir/rewrite/walk.hpp"
#include "plan/target.hpp"

namespace ricci::plan {

/// The kept indices that may run in any order: all, except in an update.
ir::IndexSet parallel_indices(const ir::Statement& statement);
/// Those of them that are only there to be shared among tasks.
ir::IndexSet partitioning_indices(const ir::Statement& statement);

/// How many copies of its target an update should go into; 1 for no copy.
int copies_for(const ir::Program& program, const ir::Statement& update, const Target& target);

/// The update into `tensor`, which has the copies `spacing` apart on an extra first axis.
/// The body must not read the target yet.
std::vector<ir::Statement> over_copies(const ir::Statement& update, int tensor, int copies,
                                       std::int64_t spacing);

/// Gives each task a part of the target, where that pays.
ir::Statement partition_target(const ir::Program& program, ir::Statement update,
                               const Target& target);

}  // namespace ricci::plan
