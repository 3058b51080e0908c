// One GPU kernel: a root statement, and the stages that each group of threads computes for itself
// into its shared memory. The threads of a group go through every stage together, in the same way:
//
//   for each tile of the stage's box:           the root's boxes are the launch's groups
//     compute the children that all chunks share
//     for each chunk of the reduced indices:
//       compute the other children
//       each thread reduces its share of the chunk, for its copies, in registers
//     the threads that share an element join their results in a tree, and one stores it
#pragma once

#include <cstdint>
#include <vector>

#include "ir/program.hpp"
#include "ir/rewrite/walk.hpp"
#include "plan/fusion/reach.hpp"
#include "plan/passes/sizes.hpp"

namespace ricci::plan::gpu {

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

  std::int64_t span() const { return std::int64_t{threads} * copies; }
};

struct Schedule {
  /// By index.
  std::vector<Spread> spreads = {};
  /// All indices. Neighbouring threads differ in the first.
  std::vector<int> order = {};

  /// The kept indices along which a thread's copies are neighbours. Along the others, threads are.
  ir::IndexSet adjacent = 0;
  /// The reduced index of the innermost loop, and how many terms one round of it takes.
  int inner = -1;
  int unroll = 1;
  /// After so many chunks an accumulator moves into a total and starts again; 0 for never.
  std::int64_t chunks_per_total = 0;

  /// The distances in an index between neighbouring threads, and between a thread's copies.
  int thread_step(int index) const {
    return ir::contains(adjacent, index) ? spreads[index].copies : 1;
  }
  int copy_step(int index) const {
    return ir::contains(adjacent, index) ? 1 : spreads[index].threads;
  }

  int threads(ir::IndexSet indices = ~ir::IndexSet{0}) const {
    int count = 1;
    for (const int index : order)
      count *= ir::contains(indices, index) ? spreads[index].threads : 1;
    return count;
  }
};

enum class Role : std::uint8_t {
  Root,
  /// Computed once for the root's whole box, such as the maximum of each row. Any stage may read
  /// it.
  Row,
  /// Computed for each tile or chunk of its parent, which alone reads it.
  Tile,
  /// A Tile that only copies what the parent reads of a stored tensor, with its halo and padding.
  Window,
};

struct Stage {
  ir::Statement statement;
  Role role = Role::Root;
  int parent = -1;
  /// By index: what the parent needs of it, and how many positions that is for one group.
  std::vector<Reach> reach = {};
  Dims box = {};
  /// The strides of the kept indices in shared memory, by index, and the elements that it takes.
  Dims pitches = {};
  std::int64_t elements = 0;
  Schedule schedule = {};
};

struct Nest {
  /// The program's tensors, then those of Tile and Window stages.
  std::vector<ir::TensorInfo> tensors;
  /// The root comes first, and a stage comes before those that it reads.
  std::vector<Stage> stages = {};
  int threads = 1;
  /// That of the root, as it was before any of its reads went through a window.
  ir::ExprPtr finaliser = nullptr;
  /// Where groups share the reduced indices: the root's extra kept index, which numbers the parts,
  /// and under ArgMax and ArgMin where each part leaves the value of its winner.
  int part = -1;
  ir::Access winners = {};
  /// An estimate of the time that the launch takes.
  double cycles = 0;

  /// The stage that holds `tensor` in shared memory, or -1 if it is stored.
  int holder_of(int tensor) const {
    for (int n = 1; n < std::ssize(stages); ++n) {
      if (stages[n].statement.target.tensor == tensor) return n;
    }
    return -1;
  }
};

/// The positions of an index of the root that one group has. It is a multiple of the span.
inline std::int64_t block_of(const Spread& spread, std::int64_t extent, bool is_kept) {
  if (is_kept && !spread.is_whole) return spread.span();
  return round_up(divide_up(extent, spread.pieces), spread.span());
}

/// The reduced indices of a stage that take more than one chunk.
inline ir::IndexSet chunked_indices(const ir::Statement& statement, ir::IndexSet reduced,
                                    const Schedule& schedule) {
  ir::IndexSet chunked = 0;
  for (const int index : schedule.order) {
    if (schedule.spreads[index].span() < statement.indices[index].extent)
      chunked |= ir::only(index);
  }
  return chunked & reduced;
}

/// The parent's indices with which a box moves.
inline ir::IndexSet indices_of(const std::vector<Reach>& reaches) {
  ir::IndexSet indices = 0;
  for (const Reach& reach : reaches) {
    for (const ir::Affine::Term& term : reach.terms) indices |= ir::only(term.index);
  }
  return indices;
}

}  // namespace ricci::plan::gpu
