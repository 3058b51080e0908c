// One GPU kernel: a root statement, and the stages that each group of threads computes for itself
// into its shared memory. The threads of a group go through every stage together, in the same way:
//
//   for each tile of the stage's box:           the root's boxes are the launch's groups
//     compute the children that all chunks share
//     for each chunk of the reduced indices:
//       compute the other children, or start to load those of the next chunk
//       each thread reduces its share of the chunk, for its copies, in registers
//     the threads that share an element join their results in a tree, and one stores it
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/program.hpp"
#include "ir/rewrite/walk.hpp"
#include "plan/fusion/reach.hpp"
#include "plan/gpu/group_schedule.hpp"
#include "plan/loop/kernel.hpp"
#include "plan/passes/sizes.hpp"

namespace ricci::plan::gpu {

enum class Role : std::uint8_t {
  Root,
  /// Computed once for the root's whole box, such as the maximum of each row. Any stage may read
  /// it.
  Row,
  /// Computed for each tile or chunk of its parent, which alone reads it.
  Tile,
  /// A Tile that only copies what the parent reads of a stored tensor, with its halo and padding.
  Window,
  /// Computed for each chunk of the root, into the registers of the threads that weigh it.
  Scores,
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
  /// Whether its elements keep their 16 bits there, as a matrix instruction wants them.
  bool is_packed = false;
  /// Whether the root loads this stage's windows along with its own.
  bool lifts_windows = false;
  /// Whether a Row also goes to its tensor, for later kernels or the caller.
  bool is_stored = false;
};

/// A sum over `keys` of exp(score - maximum) × value, in one pass: whenever a chunk raises the
/// maximum of a row, what has been summed for that row is scaled down. Stage 1 gives the scores.
/// It has the indices of the root, but reduces the one in the place of `columns`.
struct RunningMaximum {
  int keys = -1;
  /// The root's kept index that the scores lack.
  int columns = -1;
  /// Over the indices of the scores. It has the root's filter, and its finaliser makes a weight of
  /// an exponential.
  ir::Statement weighting = {};
  /// Whether the weights may be rounded to the 16 bits of the values.
  bool may_round = false;
  /// Tensors that live in registers. For each row: the greatest score, the sum of the exponentials
  /// of the scores less the finite number nearest to that, and whether any key passed the filter.
  int peak = -1;
  int mass = -1;
  int seen = -1;
  /// Maps of those, over the indices of the root, which the kernel stores too.
  std::vector<ir::Statement> row_results = {};
};
constexpr int kScores = 1;

struct Nest {
  /// The program's tensors, then those of Tile and Window stages.
  std::vector<ir::TensorInfo> tensors;
  /// The root comes first, and a stage comes before those that it reads.
  std::vector<Stage> stages = {};
  /// Maps over the indices of a root that is a map too. A thread stores nothing until it has the
  /// values of all.
  std::vector<ir::Statement> riders = {};
  int threads = 1;
  /// That of the root, as it was before any of its reads went through a window.
  ir::ExprPtr finaliser = nullptr;
  /// Where groups share the reduced indices: the root's extra kept index, which numbers the parts,
  /// and under ArgMax and ArgMin where each part leaves the value of its winner.
  int part = -1;
  ir::Access winners = {};
  std::optional<RunningMaximum> running = {};
  /// An estimate of the registers that a thread takes.
  double registers = 0;
  /// An estimate of the time that the launch takes.
  double cycles = 0;

  bool is_in_registers(int tensor) const {
    return running &&
           (tensor == running->peak || tensor == running->mass || tensor == running->seen);
  }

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

/// How many elements an access can take at once along the axis whose stride is 1, given that the
/// tensor starts at a multiple of 16 bytes. Else it is 1, and the axis is -1.
struct Vector {
  int axis = -1;
  int lanes = 1;
};
Vector vector_of(const ir::TensorInfo& tensor, const ir::Access& access);

/// The type of a stage's elements in shared memory.
loop::Element held_element(const Nest& nest, const Stage& stage);

/// Whether a window has two slots.
bool is_prefetched(const Nest& nest, int number);

/// Whether a child, or a window that is lifted from one, changes from chunk to chunk of `stage`.
bool moves_with_chunks(const Nest& nest, int number, int stage);

/// The stage that computes this one: its parent, or the root for a lifted window.
int maker_of(const Nest& nest, int number);

/// The parent's indices with which a box moves.
inline ir::IndexSet indices_of(const std::vector<Reach>& reaches) {
  ir::IndexSet indices = 0;
  for (const Reach& reach : reaches) {
    for (const ir::Affine::Term& term : reach.terms) indices |= ir::only(term.index);
  }
  return indices;
}

}  // namespace ricci::plan::gpu
