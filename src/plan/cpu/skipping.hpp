// How much of a statement a tile can skip, given its constraints.
#pragma once

#include "plan/cpu/nest.hpp"
#include "plan/passes/constraints.hpp"

namespace ricci::plan {

/// Whether the bounds of the reducing loops can leave out exactly the points at which it fails.
bool is_exact(const ir::Affine& constraint, const Tile& tile, ir::IndexSet reduced);

/// Whether the elements of a tile have different bounds.
bool varies_in(const Tile& tile, const RaggedRange& range);

/// Whether a tile should skip the padding behind it. The innermost loop keeps its length.
bool skips_padding(const ir::Affine& constraint, const Tile& tile, ir::IndexSet reduced);

/// Estimates of the share of a statement's tiles, each at one term, in which a constraint holds.
struct Shares {
  double somewhere = 1;
  double throughout = 1;
};
Shares shares_of(const ir::Affine& constraint, const ir::Statement& statement, const Tile& tile);

}  // namespace ricci::plan
