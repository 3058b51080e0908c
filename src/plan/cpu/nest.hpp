// A nest is one kernel: a root statement, and the statements that it computes block by block into
// scratch memory as it needs them. Every stage of it loops the same way:
//
//   for each block of the kept indices:         the root's blocks are the launch's tasks
//     compute the children of level Block
//     for each slice of the reduced indices:
//       compute the children of level Slice
//       for each panel of tiles:
//         compute the children of level Panel
//         for each tile of the panel:           in registers
//           reduce over the slice, then carry the result to the next slice, or store it
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "ir/program.hpp"
#include "ir/rewrite/order.hpp"
#include "ir/rewrite/walk.hpp"
#include "plan/fusion/reach.hpp"
#include "plan/passes/ragged.hpp"
#include "plan/passes/sizes.hpp"

namespace ricci::plan {

/// Of the caches.
constexpr int kLineBytes = 64;

/// Copies of the loop's body, `spacing` positions apart along one index.
struct Unroll {
  int index = -1;
  int copies = 1;
  int spacing = 1;

  std::int64_t span() const { return std::int64_t{copies} * spacing; }
};

/// The points that one round of the innermost loop takes.
struct Tile {
  /// The lanes run along `column` or, if this is set, along `inner`.
  bool lanes_reduce = false;
  int lanes = 1;
  /// Two kept indices, and the reduced one of the innermost loop.
  Unroll column = {};
  Unroll row = {};
  Unroll inner = {};
  /// The copies of `inner` are reduced `batch` at a time, into `chains` accumulators in turn.
  int batch = 1;
  int chains = 1;
  /// A subscript in which `inner` meets `row` or `column`. Points at which it is equal share a
  /// load.
  ir::Affine window = {};
  /// Short kept indices of a map that pick among alternatives, as in `k == 0 ? a + b : a - b`. All
  /// their positions are written out, so that nothing is picked and the alternatives share work.
  std::vector<Unroll> choices = {};

  int vector_index() const { return lanes_reduce ? inner.index : column.index; }
  int elements() const {
    int count = column.copies * row.copies;
    for (const Unroll& choice : choices) count *= choice.copies;
    return count;
  }

  std::int64_t span(int index) const {
    for (const Unroll* unroll : {&column, &row, &inner}) {
      if (unroll->index == index) return unroll->span();
    }
    for (const Unroll& choice : choices) {
      if (choice.index == index) return choice.copies;
    }
    return 1;
  }
};

enum class Level : std::uint8_t { Block, Slice, Panel };

/// How the range of one index is cut. Every piece has `unit` positions at least, and starts at a
/// multiple of that, so a last tile can always move back to end with its piece.
struct Cut {
  std::int64_t unit = 1;
  /// For the largest box.
  std::int64_t pieces = 1;
  /// The units in a piece, and a bound on its positions for any box.
  std::int64_t units = 1;
  std::int64_t longest = 1;
};

/// Each tile prefetches what these reads will need `distance` positions further along `index`.
struct Lookahead {
  int index = -1;
  std::int64_t distance = 0;
  std::vector<ir::Access> reads = {};
  /// Whether each round of the innermost loop does so for its own terms.
  bool goes_by_rounds = false;
  /// Whether data picks the rows of the reads, so that `index` must stay within its range.
  bool follows_data = false;
};

struct Stage {
  ir::Statement statement;
  /// A copy of something that the parent reads, in the type and order that its tile wants.
  bool is_pack = false;
  /// Whether the pack is made ahead (see prepared_packs.hpp), and then the tensor that has it.
  bool is_prepared = false;
  int panels = -1;
  /// For a further result that the root does not read (see riders.hpp): the root's index for each
  /// of its own.
  std::vector<int> partners = {};
  /// Whether others need its target too. Each task then computes its own part straight into memory.
  bool is_stored = false;
  /// For a member of a sweep, which has no parent: the most positions that it takes at a time.
  std::optional<Dims> box = {};

  int parent = -1;
  Level level = Level::Block;
  /// By index: what the parent's box needs of it, and the most positions that this can be. For an
  /// index in `sparse`, which is never cut, it is the usual number instead.
  std::vector<Reach> reach = {};
  Dims extents = {};
  std::vector<RaggedRange> ragged = {};
  ir::IndexSet sparse = 0;
  /// The axes of the target in scratch memory, outermost first.
  std::vector<int> axis_order = {};

  /// At most one index, which the tile leaves to the loops around it if it can.
  ir::IndexSet untiled = 0;
  Tile tile = {};
  /// See `index_across_images`.
  int images = -1;
  /// Whether the tile is transposed, so that it stores a run for each lane.
  bool turns_stores = false;
  /// Constraints (see constraints.hpp) outside which the reducing loops would only read padding.
  std::vector<ir::Affine> unpadded = {};
  double cycles_per_point = 1;
  /// The loops, outermost first. Those over `panel` enclose the children of that level.
  std::vector<int> kept = {};
  std::vector<int> reduced = {};
  ir::IndexSet panel = 0;
  /// Of an update that has packs: the kept indices whose blocks one task takes in turn.
  ir::IndexSet in_turn = 0;
  /// The most terms in a slice, or points in such a block.
  double slice_terms = 1;
  std::vector<Cut> cuts = {};
  Lookahead lookahead = {};
  /// The same for its target, which it asks for in order to write.
  Lookahead claim = {};

  /// Into how many pieces the tasks cut a kept index of the root.
  std::int64_t shares(int index) const {
    return ir::contains(in_turn, index) ? 1 : cuts[index].pieces;
  }
  /// Whether it is a sum of which each task stores a part.
  bool rides() const { return !partners.empty() && !is_stored; }
};

/// The root's tasks share out a reduced index, and each stores its result under an extra kept one.
struct Split {
  int reduced = -1;
  int kept = -1;
  std::int64_t parts = 1;
};

/// The tasks are numbered so that each thread's share lies in one group of the pieces of `index`,
/// along which the largest tensors lie outermost. From kernel to kernel, a core then finds in its
/// own cache what it wrote, such as its part of a batch.
struct Affinity {
  int index = -1;
  std::int64_t groups = 1;
};

/// An index that the members of a sweep share, and how it is cut. Each piece but the last has a
/// multiple of `unit` positions.
struct SharedIndex {
  /// By member.
  std::vector<int> indices;
  std::int64_t extent = 0;
  std::int64_t pieces = 1;
  std::int64_t unit = 1;

  std::int64_t longest() const {
    return std::min(divide_up(divide_up(extent, unit), pieces) * unit, extent);
  }
  std::int64_t shortest() const {
    const std::int64_t units = divide_up(extent, unit);
    return std::min(units / pieces * unit, longest() - (pieces > 1 ? units * unit - extent : 0));
  }
};

/// A kernel with any number of results, and no root. Its members take turns:
///
///   for each piece of the indices in `tasks`:     the launch's tasks
///     for each piece of those in `blocks`, or each step of the `times`:
///       each member in turn computes its box, as a child would
///
/// A member that reduces an index in `blocks` carries its results from block to block.
struct Sweep {
  std::vector<SharedIndex> tasks = {};
  std::vector<SharedIndex> blocks = {};
  /// So many tasks share out the pieces of the first of `blocks`. A member that reduces that index
  /// then stores a part for each, under one more kept index.
  std::int64_t parts = 1;
  /// Outside these constraints on the indices of the first member, no result needs what is held.
  std::vector<ir::Affine> needed = {};
  std::vector<ir::Dimension> times = {};
  std::int64_t skew = 1;

  bool stores_parts(int member, const ir::Statement& statement) const {
    return parts > 1 && ir::contains(reduced_indices(statement), blocks[0].indices[member]);
  }
};

struct Nest {
  /// The program's tensors, then the packs.
  std::vector<ir::TensorInfo> tensors;
  /// A stage comes after those that it reads, and so the root comes last.
  std::vector<Stage> stages = {};
  Split split = {};
  Affinity affinity = {};
  /// An estimate of the time that the launch takes; infinite if the stages cannot share one.
  double cycles = 0;
  std::optional<Sweep> sweep = {};

  /// The stages that have no parent.
  std::vector<int> members() const {
    std::vector<int> found;
    for (int n = 0; n <= root(); ++n) {
      if (stages[n].box || n == root()) found.push_back(n);
    }
    return found;
  }

  int root() const { return static_cast<int>(stages.size()) - 1; }

  /// The stage that computes `tensor` for later ones, or -1.
  int maker_of(int tensor) const {
    for (int n = 0; n < root(); ++n) {
      if (stages[n].statement.target.tensor == tensor && !stages[n].rides()) return n;
    }
    return -1;
  }

  /// The stage that holds `tensor` in scratch memory, or -1 if it is stored.
  int holder_of(int tensor) const {
    const int maker = maker_of(tensor);
    return maker >= 0 && stages[maker].is_stored ? -1 : maker;
  }
};

}  // namespace ricci::plan
