#include "plan/cpu/blocks.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "plan/cpu/block_cost.hpp"
#include "plan/cpu/costs.hpp"
#include "plan/cpu/link_stages.hpp"
#include "plan/cpu/tile_cost.hpp"
#include "plan/passes/share_updates.hpp"

namespace ricci::plan {
namespace {

/// Raises the parent's units until each of its pieces gives the child a whole unit to compute.
void make_room(Stage& parent, const Stage& child) {
  for (int index = 0; index < std::ssize(child.reach); ++index) {
    // A rider's terms come in the parent's pieces too, and its own children need their units of
    // them.
    const bool is_kept = std::ranges::count(child.kept, index) > 0;
    if (!is_kept && child.cuts[index].unit == child.tile.span(index)) continue;
    const std::int64_t needed = std::min(child.cuts[index].unit, child.extents[index]);
    for (const auto& [outer, coefficient] : child.reach[index].terms) {
      Dims least;
      for (std::size_t n = 0; n < parent.cuts.size(); ++n) {
        least.push_back(std::min(parent.cuts[n].unit, parent.extents[n]));
      }
      const std::int64_t missing = needed - extent_of(child.reach[index], least);
      if (missing <= 0) break;
      const std::int64_t unit = least[outer] + divide_up(missing, std::abs(coefficient));
      parent.cuts[outer].unit = round_up(unit, parent.tile.span(outer));
    }
  }
}

void set_units(Nest& nest) {
  for (Stage& stage : nest.stages) {
    stage.cuts.clear();
    for (int index = 0; index < std::ssize(stage.extents); ++index) {
      stage.cuts.push_back({.unit = stage.tile.span(index)});
    }
  }
  for (const Stage& stage : nest.stages) {
    if (stage.parent >= 0) make_room(nest.stages[stage.parent], stage);
  }
}

bool stores_a_stage(const Nest& nest) {
  return std::ranges::any_of(nest.stages, &Stage::is_stored);
}

/// The reduced index that tasks may share out, or -1.
int splittable_index(const Nest& nest) {
  const Stage& root = nest.stages.back();
  const ir::Statement& statement = root.statement;
  const auto is_held = [&](const ir::ExprPtr& node) {
    return node->op == ir::Op::Read && nest.holder_of(node->access.tensor) >= 0;
  };
  if (root.reduced.empty() || stores_a_stage(nest) || ir::finds_position(statement.reducer) ||
      std::ssize(statement.indices) == ir::kMostIndices || std::ssize(root.kept) >= kMaxRank ||
      std::ranges::any_of(ir::nodes_of({statement.finaliser}), is_held)) {
    return -1;
  }
  const auto outer = std::ranges::find_if(root.reduced, [&](int index) {
    return root.extents[index] >= 16 * root.cuts[index].unit && !ir::contains(root.sparse, index);
  });
  return outer != root.reduced.end() ? *outer : root.reduced.front();
}

/// Halves and doubles the pieces of one stage for as long as that saves time.
class Descent {
 public:
  Descent(const Nest& nest, int number, const Target& target)
      : stage_(nest.stages[number]),
        is_root_(number == nest.root() && !nest.sweep),
        split_(is_root_ ? splittable_index(nest) : -1),
        cores_(target.cores),
        costs_(costs_of(target)),
        cost_(nest, number, target),
        least_(stage_.extents.size() + 1, 1),
        most_(least_) {
    const ir::IndexSet parallel = parallel_indices(stage_.statement);
    ir::IndexSet uncut = 0;
    if (is_root_) uncut = kept_indices(stage_.statement) & ~*indices_that_tasks_may_cut(nest);
    // What it carries from block to block is laid out for the whole box.
    if (stage_.box && !nest.sweep->blocks.empty()) uncut = kept_indices(stage_.statement);
    // Tasks that shared the rows of an update would fight over their lines.
    if (const ir::IndexSet parts = partitioning_indices(stage_.statement)) uncut |= ~parts;
    for (int index = 0; index < count(); ++index) {
      if (ir::contains((uncut | stage_.sparse) & ~stage_.in_turn, index)) continue;
      const bool stays_whole = stage_.statement.scatters() || stage_.statement.has_fixed_order;
      if (stays_whole && !ir::contains(parallel | stage_.in_turn, index)) continue;
      most_[index] = std::max<std::int64_t>(stage_.extents[index] / stage_.cuts[index].unit, 1);
    }
    if (split_ >= 0) most_.back() = std::min(most_[split_], most_parts(target));
    if (is_root_ && count() > 0) {
      const std::vector<double> bytes = cost_.bytes_by_outer_index();
      outer_ = static_cast<int>(std::ranges::max_element(bytes) - bytes.begin());
      const Use result = workload_of(nest, number).target;
      const auto is_within = [&](int index) {
        return stage_.extents[index] == 1 || result.strides[index] <= result.strides[outer_];
      };
      if (std::ranges::all_of(stage_.kept, is_within) &&
          result.tensor_bytes > static_cast<double>(target.l2_bytes * cores_)) {
        handed_bytes_ = bytes[outer_];
      }
    }
    limit_slices();
    limit_open_rows(workload_of(nest, number), target);
  }

  /// The number of pieces for each index, then the number of parts.
  std::pair<Dims, double> run() {
    Dims pieces = least_;
    double best = cycles(pieces);
    for (Dims start; start != pieces;) {
      start = pieces;
      const auto consider = [&](const Dims& tried) {
        const double time = cycles(tried);
        if (time >= 0.999 * best) return;
        best = time;
        pieces = tried;
      };
      for (int more = 0; more <= count(); ++more) try_moves(start, more, consider);
    }
    return {std::move(pieces), best};
  }

  int split() const { return split_; }

  Affinity affinity(const Dims& chosen) const {
    const std::int64_t pieces = outer_pieces(chosen);
    if (pieces == 1) return {};
    return {outer_, pieces % cores_ == 0 ? cores_ : pieces};
  }

 private:
  int count() const { return static_cast<int>(stage_.extents.size()); }

  /// Into how many pieces the tasks cut the outer index.
  std::int64_t outer_pieces(const Dims& chosen) const {
    if (outer_ == split_ && split_ >= 0) return chosen.back();
    const bool is_shared =
        std::ranges::count(stage_.kept, outer_) > 0 && !ir::contains(stage_.in_turn, outer_);
    return is_shared ? chosen[outer_] : 1;
  }

  template <typename Consider>
  void try_moves(const Dims& start, int more, const Consider& consider) const {
    const auto scaled = [&](Dims pieces, int index, double factor) {
      const double wanted = std::min(static_cast<double>(pieces[index]) * factor, 0x1p62);
      pieces[index] = std::clamp(static_cast<std::int64_t>(wanted), least_[index], most_[index]);
      return pieces;
    };
    if (start[more] > least_[more]) consider(scaled(start, more, 0.5));
    if (start[more] == most_[more]) return;
    const Dims finer = scaled(start, more, 2);
    consider(finer);
    consider(scaled(start, more, 8));
    for (int fewer = 0; fewer <= count(); ++fewer) {
      if (fewer != more && start[fewer] > least_[fewer]) consider(scaled(finer, fewer, 0.5));
    }
  }

  /// Each part has a result of its own, and together they must stay small.
  std::int64_t most_parts(const Target& target) const {
    const double bytes = 4 * count_points(stage_.statement, kept_indices(stage_.statement));
    const double room = static_cast<double>(target.l2_bytes) * cores_;
    const auto most = static_cast<std::uint64_t>(std::clamp(room / bytes, 1.0, 8.0 * cores_));
    // A batch seldom divides by another number.
    return static_cast<std::int64_t>(std::bit_ceil(most));
  }

  /// The inner loops stay whole for as long as the slice has room for them.
  void limit_slices() {
    double room = stage_.slice_terms;
    const std::vector<int>& loops = stage_.in_turn != 0 ? stage_.kept : stage_.reduced;
    for (auto index = loops.rbegin(); index != loops.rend(); ++index) {
      if (stage_.in_turn != 0 && !ir::contains(stage_.in_turn, *index)) continue;
      const auto extent = static_cast<double>(stage_.extents[*index]);
      // A little too much is better than a second slice.
      if (extent > 1.25 * room) {
        const double pieces = std::ceil(extent / std::max(std::floor(room), 1.0));
        least_[*index] = std::min(static_cast<std::int64_t>(pieces), most_[*index]);
      }
      room /= extent / static_cast<double>(least_[*index]);
    }
  }

  /// A tile that turns a read opens a new row in each lane. All must stay in the cache and the TLB
  /// until the next sweep reads on in them.
  void limit_open_rows(const Workload& work, const Target& target) {
    constexpr std::int64_t kMostRows = 512;
    const Tile& tile = stage_.tile;
    if (work.reduced != 0 || !can_transpose(tile) || stage_.kept.back() != tile.column.index)
      return;
    const int index = tile.column.index;
    const auto is_large = [&](const Use& use) {
      return use.tensor_bytes > static_cast<double>(target.l2_bytes) &&
             std::abs(use.strides[index]) * use.element_bytes > 8 * kLineBytes;
    };
    if (std::ranges::none_of(work.reads, is_large)) return;
    least_[index] = std::min(divide_up(stage_.extents[index], kMostRows), most_[index]);
  }

  double cycles(const Dims& chosen) {
    const auto parts = static_cast<double>(chosen.back());
    double tasks = parts;
    pieces_.resize(count());
    lengths_.resize(count());
    for (int index = 0; index < count(); ++index) {
      pieces_[index] = std::max(static_cast<double>(chosen[index]), index == split_ ? parts : 1);
      const std::int64_t unit = stage_.cuts[index].unit;
      const std::int64_t extent = stage_.extents[index];
      lengths_[index] =
          static_cast<double>(extent > unit ? round_up(extent, unit) : extent) / pieces_[index];
    }
    for (const int index : stage_.kept)
      tasks *= ir::contains(stage_.in_turn, index) ? 1 : pieces_[index];
    const double work = cost_.cycles(pieces_, lengths_, parts);
    if (!is_root_) return work;
    if (tasks == 1) return costs_.launch + work;

    double elements = 1;
    for (const int index : stage_.kept) elements *= static_cast<double>(stage_.extents[index]);
    // Each part is written, and then read by whichever core joins them.
    const double second_launch = parts > 1 ? 4 * costs_.launch + 2 * parts * elements : 0;
    const double in_turn = std::ceil(tasks / cores_) + (cores_ > 1 ? costs_.straggling : 0);
    // A split also takes memory and a second compilation, so it must win clearly.
    const double margin = parts > 1 ? costs_.doubt_of_split : 1;
    const double foreign = std::max(1 - static_cast<double>(outer_pieces(chosen)) / cores_, 0.0);
    const double handing_over = foreign * handed_bytes_ * costs_.foreign_byte / cores_;
    return margin * (costs_.launch + costs_.wake + second_launch + handing_over +
                     in_turn * (work / tasks + costs_.task));
  }

  const Stage& stage_;
  bool is_root_;
  int split_;
  int cores_;
  const CpuCosts& costs_;
  BlockCost cost_;
  /// See `Affinity`.
  int outer_ = -1;
  /// What changes cores unless that index is cut. Only a large result is sure to.
  double handed_bytes_ = 0;
  Dims least_;
  Dims most_;
  std::vector<double> pieces_;
  std::vector<double> lengths_;
};

/// Only the root's box is always its largest, so only there can whole units be relied on.
void set_pieces(Stage& stage, const Dims& pieces) {
  for (std::size_t index = 0; index < stage.cuts.size(); ++index) {
    Cut& cut = stage.cuts[index];
    const std::int64_t extent = stage.extents[index];
    cut.pieces = pieces[index];
    cut.units = divide_up(divide_up(extent, cut.unit), cut.pieces);
    // What is left over after the last whole unit joins it.
    const bool leaves_over = stage.parent < 0 && !stage.box ? extent % cut.unit != 0 : cut.unit > 1;
    const std::int64_t longest = std::max<std::int64_t>(cut.units, leaves_over ? 2 : 1);
    cut.longest = cut.pieces == 1 ? extent : std::min(extent, longest * cut.unit);
  }
}

}  // namespace

void choose_blocks(Nest& nest, const Target& target) {
  set_units(nest);
  for (int number = nest.root(); number >= 0; --number) {
    Stage& stage = nest.stages[number];
    if (stage.parent >= 0) {
      Dims block;
      for (const Cut& cut : nest.stages[stage.parent].cuts) block.push_back(cut.longest);
      stage.extents = box_of(nest, stage, std::move(block));
    }
    if (stage.is_pack) {
      set_pieces(stage, Dims(stage.cuts.size(), 1));
      continue;
    }
    Descent descent(nest, number, target);
    auto [pieces, cycles] = descent.run();
    if (stage.parent < 0) nest.cycles += cycles;
    if (const std::int64_t parts = pieces.back(); parts > 1) {
      nest.split = {.reduced = descent.split(), .parts = parts};
      pieces[descent.split()] = std::max(pieces[descent.split()], parts);
    }
    if (number == nest.root()) nest.affinity = descent.affinity(pieces);
    set_pieces(stage, pieces);
  }
}

}  // namespace ricci::plan
