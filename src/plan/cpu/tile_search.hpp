#pragma once

#include "plan/cpu/tile_cost.hpp"

namespace ricci::plan {

struct TileChoice {
  Tile tile;
  TileCost cost;
};

/// The cheapest tile that fits the registers. It spans no more than the extents, except that one
/// vector may be wider than a short index, and is then masked.
TileChoice choose_tile(const Workload& work, const Target& target);

}  // namespace ricci::plan
