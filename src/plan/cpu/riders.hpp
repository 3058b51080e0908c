// dx[i,j] := g[i,j] * w[j];  db[j] := g[i,j]
//
// Both go through all of g. As a rider of the first, the second sums each block while that is in
// the cache, and a small kernel adds up the blocks' sums afterwards. Another map
// rides in the same way, and stores its block of results.
#pragma once

#include <optional>
#include <vector>

#include "ir/program.hpp"

namespace ricci::plan {

/// For each index of a sum or a map, the index of the other, a map, that runs along the same axis
/// of a tensor which both read. Absent unless that pairs all their indices.
std::optional<std::vector<int>> pair_indices(const ir::Statement& sum, const ir::Statement& map);

}  // namespace ricci::plan
