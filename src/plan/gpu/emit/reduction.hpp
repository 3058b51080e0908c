// The loops over the reduced indices of one tile, and the tree that joins what threads have found.
#pragma once

#include <functional>
#include <vector>

#include "plan/codegen/accumulator.hpp"
#include "plan/codegen/bounds.hpp"
#include "plan/gpu/emit/thread_values.hpp"

namespace ricci::plan::gpu {

/// One thread's place in a tile.
struct Tile {
  /// A reduced index has its first offset, and no origin yet.
  Site site;
  /// Its copies.
  std::vector<Point> points;
  /// By index: the part of each reduced one that the group has.
  Box ranges;
  /// Its number among the stage's threads along each index, and whether it is one of them at all.
  /// That is absent where the stage uses the whole group.
  std::vector<Value> lanes;
  Value is_active;
};

/// Computes the children that move with an index in `moving`, or with none of them.
struct Staging {
  ir::IndexSet chunked = 0;
  bool has_moving_children = false;
  std::function<void(const Site&, bool moving)> write;
};

/// Runs in the one thread of each element that has its result, with a state for each point.
using Finish = std::function<void(Evaluator&, const Accumulator&, const std::vector<State>&)>;

void emit_reduction(const StageFacts& facts, const Tile& tile, const Staging& staging,
                    const Finish& finish);

}  // namespace ricci::plan::gpu
