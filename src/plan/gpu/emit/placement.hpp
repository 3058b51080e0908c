// One thread's place in a tile, and its accumulators.
#pragma once

#include <vector>

#include "plan/codegen/accumulator.hpp"
#include "plan/codegen/bounds.hpp"
#include "plan/gpu/emit/thread_values.hpp"

namespace ricci::plan::gpu {

struct Tile {
  /// A reduced index has its first offset. No index has an origin yet.
  Site site;
  /// Its copies. The first kept index of the schedule's order changes fastest.
  std::vector<Point> points;
  /// By index: the part of each reduced one that the group has.
  Box ranges;
  /// Its number among the stage's threads along each index, and whether it is one of them at all.
  /// That is absent where the stage uses the whole group.
  std::vector<Value> lanes;
  Value is_active;
};

Tile place_thread(const StageFacts& facts);

/// An accumulator for each point.
class Registers {
 public:
  Registers(loop::Builder& builder, State start, std::size_t count);

  std::size_t size() const { return variables_.size(); }
  State get(std::size_t n) const;
  void set(std::size_t n, State state) const;

 private:
  loop::Builder& builder_;
  std::vector<State> variables_;
};

/// The terms that a tile takes between two barriers.
struct Chunk {
  const StageFacts& facts;
  const Tile& tile;
  const Evaluator& invariants;
  const Registers& sums;
  Site site;
  /// Whether every term passes the filter. The whole group agrees on it.
  Value passes;
  /// Whether the innermost index ends no earlier than its span does.
  Value is_full;
};

}  // namespace ricci::plan::gpu
