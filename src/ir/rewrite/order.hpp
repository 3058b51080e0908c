// The order in which a loop computes its elements.
//
//   h[t,b,k] := h[pad(t-1),b,j] * U[j,k]
//
// goes forwards along t, which is its one *time*. Each b is on its own, so b is *free*. All values
// of k take a step together.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/program.hpp"

namespace ricci::ir {

/// An axis of each target, all of which move together.
struct Dimension {
  /// By statement.
  std::vector<int> axes = {};
  Dims extents = {};
  /// By statement: the step at which it starts.
  Dims delays = {};
  std::int64_t steps = 0;
  bool is_reversed = false;
};

struct Order {
  /// Nested loops, the outermost first.
  std::vector<Dimension> times = {};
  /// Along these, no element reads another.
  std::vector<Dimension> free = {};
  /// The statements, in the order in which they run within a step.
  std::vector<int> sequence = {};
  /// Where the last two times are at steps a and b, those with the same `skew × a + b` form a wave,
  /// and read only earlier waves.
  std::int64_t skew = 1;
  /// If there is no order: statements of which each waits for the next, and the last for the first.
  std::vector<int> deadlock = {};
};

Order find_order(std::span<const Statement> loop);

/// For a loop that the binder has accepted, or one that was made from such a loop.
Order order_of(std::span<const Statement> loop);

}  // namespace ricci::ir
