// Indices whose range depends on data, as over the rows of a sparse matrix:
//
//   y[i] := v[p] * x[column[p]] if start[i] <= p && p < start[i+1]
#pragma once

#include <cstdint>
#include <vector>

#include "ir/rewrite/walk.hpp"

namespace ricci::plan {

/// The position `limit + shift`, which a `condition` of the filter sets. The limit is not affine,
/// and is null for a side that is open.
struct Bound {
  ir::ExprPtr limit = nullptr;
  std::int64_t shift = 0;
  ir::ExprPtr condition = nullptr;
};

/// The filter fails unless `begin <= index < end`.
struct RaggedRange {
  int index = -1;
  Bound begin = {};
  Bound end = {};
  /// The indices that the bounds depend on.
  ir::IndexSet owners = 0;
  /// Whether it takes a small part of the index, so that nothing should be done for all of that.
  bool is_sparse = false;
};

/// Of any index.
std::vector<RaggedRange> bounded_indices(const ir::Statement& statement);

/// Those that a loop can follow: of a reduced index, or of any index of an update. Each comes after
/// those of its owners.
std::vector<RaggedRange> ragged_ranges(const ir::Statement& statement);

/// Those of them that are sparse and have only kept owners, which a thread of a GPU can follow.
std::vector<RaggedRange> sparse_ranges(const ir::Statement& statement);

/// Whether a tensor with these indices would have all the points of which a range visits few.
bool spans_sparse_range(const ir::Statement& statement, ir::IndexSet indices);

/// A guess at the length of a sparse range: the owners share out the index.
std::int64_t usual_length(const ir::Statement& statement, const RaggedRange& range);
/// `count_points`, with that guess for each sparse range among the indices.
double visited_points(const ir::Statement& statement, ir::IndexSet indices);

/// The owner along which each range ends where the next begins, or -1.
int running_owner(const ir::Statement& statement, const RaggedRange& range);

}  // namespace ricci::plan
