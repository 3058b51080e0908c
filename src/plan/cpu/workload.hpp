// A stage as the choice of its tile sees it: which work depends on which indices, and how.
#pragma once

#include <vector>

#include "plan/cpu/nest.hpp"

namespace ricci::plan {

/// A read or the write.
struct Use {
  /// Null for the target.
  ir::ExprPtr read;
  ir::Access access;
  ir::IndexSet indices = 0;
  /// The indices along which addresses are not evenly spaced.
  ir::IndexSet irregular = 0;
  /// By index, in elements.
  std::vector<double> strides = {};
  /// By axis.
  Dims sizes = {};
  int element_bytes = 4;
  double tensor_bytes = 0;
  bool is_held = false;
  /// Whether an element must be widened before use.
  bool is_narrow = false;
  /// Whether a pack may take its place.
  bool may_pack = false;
  /// Whether its panels may be made ahead, and kept for later steps or calls.
  bool may_prepare = false;
};

struct Arithmetic {
  ir::IndexSet indices = 0;
  double instructions = 0;
};

struct Workload {
  const Stage& stage;
  ir::IndexSet kept = 0;
  ir::IndexSet reduced = 0;
  /// The kept indices that lanes may run along: all, except in an update.
  ir::IndexSet parallel = 0;
  /// The owners of sparse ranges, of which a tile takes one position.
  ir::IndexSet owners = 0;
  /// See `Tile::choices`. The one with the least stride in the target is first.
  std::vector<Unroll> choices = {};
  ir::IndexSet chosen = 0;
  /// Whether they pick among alternatives, and are not only interleaved.
  bool picks = false;
  std::vector<Use> reads = {};
  Use target = {};
  /// Whether an element's new value may depend on its old one.
  bool reads_target = false;
  /// Whether the target may take whichever layout suits the tile.
  bool chooses_layout = false;
  std::vector<Arithmetic> arithmetic = {};
  /// The constraints (see constraints.hpp) of a reduction's filter, of its padding, and of a guard.
  std::vector<ir::Affine> filtering = {};
  std::vector<ir::Affine> unpadded = {};
  std::vector<ir::Affine> guarding = {};
  /// Whether the filter has other conditions, so that every term is masked.
  bool masks_terms = false;
  /// Instructions for each point, in the body and filter; and for each element, in the finaliser.
  double body_instructions = 0;
  double final_instructions = 0;
  /// The indices along which some value of 64 bits varies.
  ir::IndexSet wide = 0;
  int lane_bytes(int index) const { return ir::contains(wide, index) ? 8 : 4; }
  /// A bound on the positions that a tile takes along its column.
  int widest = 1 << 10;
};

Workload workload_of(const Nest& nest, int stage);

// `1 × a + b` rounds as an addition does, and runs on the multipliers, which would be idle beside
// the adders of a Zen core.

/// A sum within each term that should be written so, since a comparison takes it; or null.
const ir::Expr* sum_for_multipliers(const ir::Statement& statement);
/// Whether the terms of a sum should be added up so.
bool adds_on_multipliers(const ir::Statement& statement);

}  // namespace ricci::plan
