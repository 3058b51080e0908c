// How the threads of a group share out the points of one stage.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/rewrite/walk.hpp"
#include "plan/matrix_instruction.hpp"

namespace ricci::plan::gpu {

/// The greatest power of two that divides `count`.
constexpr int even_part(int count) { return count & -count; }

/// How one index is shared out.
struct Spread {
  /// A power of two for a reduced index.
  int threads = 1;
  /// The positions that a thread has in one tile, or in one chunk.
  int copies = 1;
  /// How many groups share a reduced index of the root.
  std::int64_t pieces = 1;
  /// Whether one group has all of a kept index of the root, and not a single tile.
  bool is_whole = false;
  /// Whether a thread's copies should be neighbours, which it can load and store at once.
  bool wants_runs = false;
  /// So many are. It divides `copies`.
  int run = 1;

  std::int64_t span() const { return std::int64_t{threads} * copies; }
  /// How far a copy lies from the thread's first.
  int place(int copy) const { return copy % run + copy / run * run * threads; }
  bool operator==(const Spread&) const = default;
};

/// A digit of a thread's number: so many threads differ in this index alone.
struct Digit {
  int index = 0;
  int count = 1;
};

struct Schedule {
  /// By index.
  std::vector<Spread> spreads = {};
  /// All indices. Neighbouring threads differ in the first.
  std::vector<int> order = {};
  /// If set, the lanes of a warp lie along these two as they do in the sums of a matrix
  /// instruction.
  int row = -1;
  int column = -1;
  /// If set, it takes the terms along `inner`.
  const MatrixInstruction* matrix = nullptr;
  /// Whether the windows of the next chunk are loaded, into a second slot, while this one is in
  /// use.
  bool prefetches = false;

  /// The reduced index of the innermost loop, and how many terms one round of it takes.
  int inner = -1;
  int unroll = 1;
  /// After so many chunks an accumulator moves into a total and starts again; 0 for never.
  std::int64_t chunks_per_total = 0;

  bool operator==(const Schedule&) const = default;

  int lanes_along(int index) const {
    if (index == column) return kLanesAcross;
    return index == row ? kLanesDown : 1;
  }

  /// Visits the least first.
  template <typename Visit>
  void for_each_digit(const Visit& visit) const {
    if (row >= 0) {
      visit(Digit{column, kLanesAcross});
      visit(Digit{row, kLanesDown});
    }
    for (const int index : order) visit(Digit{index, spreads[index].threads / lanes_along(index)});
  }

  int threads(ir::IndexSet indices = ~ir::IndexSet{0}) const {
    int count = 1;
    for (const int index : order)
      count *= ir::contains(indices, index) ? spreads[index].threads : 1;
    return count;
  }

  /// How many neighbours along an index a thread uses at once: a power of two.
  int neighbours(int index) const {
    const Spread& spread = spreads[index];
    return even_part(index == inner && spread.threads == 1 ? unroll : spread.run);
  }
};

}  // namespace ricci::plan::gpu
