#include "plan/cpu/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "plan/cpu/blocks.hpp"
#include "plan/cpu/costs.hpp"
#include "plan/cpu/link_stages.hpp"
#include "plan/cpu/lookahead.hpp"
#include "plan/cpu/packs.hpp"
#include "plan/cpu/reverse_indices.hpp"
#include "plan/cpu/riders.hpp"
#include "plan/cpu/skipping.hpp"
#include "plan/cpu/stage_updates.hpp"
#include "plan/cpu/tile_search.hpp"
#include "plan/fusion/merge_indices.hpp"
#include "plan/passes/constraints.hpp"
#include "plan/passes/edit.hpp"

namespace ricci::plan {
namespace {

/// The indices that jump furthest through stored tensors go outermost.
std::vector<int> order_loops(const Workload& work, ir::IndexSet indices) {
  constexpr double kPage = 4096;
  const auto distance = [&](int index) {
    double total = 0;
    const auto add = [&](const Use& use, double weight) {
      const double bytes = std::abs(use.strides[index]) * use.element_bytes;
      const double jump = ir::contains(use.irregular, index) ? kPage : std::min(bytes, kPage);
      total += (use.is_held ? 0.1 : weight) * (jump + std::log2(1 + bytes));
    };
    for (const Use& use : work.reads) add(use, 1);
    add(work.target, 1.5);
    return -total;
  };
  std::vector<int> order = ir::members(indices);
  std::ranges::stable_sort(order, {}, distance);
  return order;
}

/// The loop of a sparse range goes inside those of its owners.
void put_after_owners(std::vector<int>& loops, const std::vector<RaggedRange>& ranges) {
  for (const RaggedRange& range : ranges) {
    auto place = std::ranges::find(loops, range.index);
    for (auto later = place; range.is_sparse && later != loops.end(); ++later) {
      if (!ir::contains(range.owners, *later)) continue;
      std::rotate(place, later, later + 1);
      ++place;
    }
  }
}

/// An accumulator takes a bounded number of terms, so that rounding errors do not pile up.
double most_slice_terms(const Workload& work, const TileChoice& choice, const Target& target) {
  const Tile& tile = choice.tile;
  if (work.stage.statement.has_fixed_order) return std::numeric_limits<double>::infinity();
  if (tile.lanes_reduce) return 256.0 * tile.lanes * tile.chains;
  double terms = tile.row.copies > 1 ? 1024 : 256.0 * tile.chains * tile.batch;
  for (std::size_t n = 0; n < work.reads.size(); ++n) {
    const Use& use = work.reads[n];
    const bool is_large = use.tensor_bytes > static_cast<double>(target.l2_bytes);
    if (choice.cost.packing[n] == Packing::None && ir::contains(use.indices, tile.column.index) &&
        is_large && strides_far(work, tile, use, target)) {
      // Tiles then sweep along a few rows at a time, which the prefetcher can follow.
      terms = kFollowedStreams;
    }
  }
  return terms;
}

/// Gives a held tensor the strides that it would have for its largest box.
void lay_out(Stage& stage, Layout& layout) {
  const std::vector<ir::Subscript>& subscripts = stage.statement.target.subscripts;
  std::int64_t stride = 1;
  for (auto axis = stage.axis_order.rbegin(); axis != stage.axis_order.rend(); ++axis) {
    layout.strides[*axis] = stride;
    const auto& terms = subscripts[*axis].affine.terms;
    if (!terms.empty()) stride *= stage.extents[terms[0].index];
  }
}

/// Gives the packs that the tile wants.
std::vector<Stage> set_tile(Nest& nest, int number, const Target& target) {
  const Workload work = workload_of(nest, number);
  const TileChoice choice = choose_tile(work, target);
  Stage& stage = nest.stages[number];
  const Tile& tile = stage.tile = choice.tile;
  stage.images = index_across_images(work, tile, target);
  stage.turns_stores = turns_stores(work, tile) || interleaves_stores(work, tile);
  stage.unpadded = work.unpadded;
  std::erase_if(stage.unpadded, [&](const ir::Affine& constraint) {
    return !skips_padding(constraint, tile, work.reduced);
  });
  stage.slice_terms = most_slice_terms(work, choice, target);
  stage.kept = order_loops(work, work.kept);
  std::ranges::stable_partition(stage.kept,
                                [&](int index) { return ir::contains(work.chosen, index); });
  stage.reduced = order_loops(work, work.reduced & ~ir::only(tile.inner.index));
  put_after_owners(stage.kept, stage.ragged);
  put_after_owners(stage.reduced, stage.ragged);
  if (tile.inner.index >= 0) stage.reduced.push_back(tile.inner.index);
  if (stage.statement.has_fixed_order) std::ranges::sort(stage.reduced);

  stage.cycles_per_point = choice.cost.own_cycles;
  for (int index = 0; index < std::ssize(stage.extents); ++index) {
    const std::int64_t span = ir::contains(work.kept, index) ? tile.span(index) : 1;
    stage.cycles_per_point /= static_cast<double>(round_up(stage.extents[index], span));
  }
  if (work.target.is_held && !stage.is_pack) {
    const ir::Access& access = stage.statement.target;
    Layout& layout = nest.tensors[access.tensor].layout;
    stage.axis_order = ir::members(ir::only(layout.rank()) - 1);
    std::ranges::stable_partition(stage.axis_order, [&](int axis) {
      return !work.chooses_layout ||
             access.subscripts[axis].affine.coefficient(tile.vector_index()) == 0;
    });
    lay_out(stage, layout);
  }
  // Tasks take whole parts, and should each go through theirs only once.
  std::ranges::stable_partition(
      stage.kept, [&](int index) { return stage.statement.indices[index].partitions; });
  std::vector<Stage> packs = make_packs(nest.tensors, stage, work, choice.cost.packing, target);
  if (packs.empty() && !nest.sweep) packs = stage_update(nest.tensors, stage, target);
  std::ranges::stable_partition(stage.kept,
                                [&](int index) { return ir::contains(stage.panel, index); });
  return packs;
}

/// Gives the stage one more kept index, under which it stores each of `count` parts of its
/// reduction, and gives the statement that joins them.
ir::Statement store_parts(Nest& nest, Stage& stage, std::int64_t count,
                          std::vector<ir::TensorInfo>& tensors) {
  ir::Statement& statement = stage.statement;
  const int part = static_cast<int>(statement.indices.size());
  statement.indices.push_back({"part", count});
  std::vector<int> axes = stage.kept;
  std::ranges::stable_partition(axes,
                                [&](int index) { return index != stage.tile.vector_index(); });
  axes.insert(axes.begin(), part);
  stage.kept.push_back(part);
  ir::Access parts;
  Dims shape;
  for (const int index : axes) {
    parts.subscripts.push_back({ir::Affine::of(index)});
    shape.push_back(statement.indices[index].extent);
  }
  const std::string name = tensors[statement.target.tensor].name + ".parts";
  parts.tensor = add_tensor(tensors, name, statement.body->type, std::move(shape));

  ir::Statement total = statement;
  total.body = element_at(tensors, parts);
  total.filter = nullptr;
  const ir::ExprPtr guard = has_costly_terms(statement) ? guard_of(statement) : nullptr;
  const ir::ExprPtr none = identity_of(statement.reducer, statement.body->type);
  statement.finaliser =
      guard ? ir::apply(ir::Op::Select, {guard, ir::reduced(none->type), none}) : nullptr;
  stage.turns_stores = false;
  statement.kind = ir::MapReduce{};
  // The nest numbers its packs where the program now has this tensor.
  parts.tensor = static_cast<int>(nest.tensors.size());
  nest.tensors.push_back(tensors.back());
  statement.target = std::move(parts);
  return with_indices(total, kept_indices(total) | (count > 1 ? ir::only(part) : 0));
}

Nest with_tiles_and_blocks(Nest nest, const Target& target) {
  link_stages(nest);
  for (int number = 0; number <= nest.root(); ++number) {
    std::vector<Stage> packs = set_tile(nest, number, target);
    nest.stages.insert(nest.stages.begin() + number, packs.begin(), packs.end());
    number += static_cast<int>(packs.size());
  }
  link_stages(nest);
  if (holds_along_sparse_range(nest) || (!nest.sweep && !indices_that_tasks_may_cut(nest))) {
    nest.cycles = std::numeric_limits<double>::infinity();
    return nest;
  }
  for (int number = 0; number < nest.root(); ++number) {
    Stage& stage = nest.stages[number];
    if (!stage.is_pack) continue;
    lay_out(stage, nest.tensors[stage.statement.target.tensor].layout);
    set_tile(nest, number, target);
    if (stage.is_prepared) stage.cycles_per_point = 0;
  }
  choose_blocks(nest, target);
  for (int number = 0; number <= nest.root() && !nest.sweep; ++number) {
    nest.stages[number].lookahead = choose_lookahead(nest, number, target);
  }
  for (int number = 0; number <= nest.root(); ++number)
    nest.stages[number].claim = choose_claim(nest, number, target);
  return nest;
}

}  // namespace

Nest schedule(std::vector<ir::TensorInfo> tensors, std::vector<ir::Statement> statements,
              const Target& target, const Roles& roles) {
  Nest nest{std::move(tensors)};
  for (ir::Statement& statement : statements) nest.stages.push_back({std::move(statement)});
  for (const int stored : roles.stored) nest.stages[stored].is_stored = true;
  for (const int rider : roles.riders) {
    nest.stages[rider].partners =
        *pair_indices(nest.stages[rider].statement, nest.stages.back().statement);
  }
  for (Stage& stage : nest.stages) {
    const bool is_paired =
        !stage.partners.empty() || (&stage == &nest.stages.back() && !roles.riders.empty());
    const auto is_held = [&](int tensor) { return nest.maker_of(tensor) >= 0; };
    if (!is_paired) merge_indices(nest.tensors, is_held, stage.statement);
  }
  if (roles.stored.empty() && roles.riders.empty())
    reverse_indices(nest.tensors, nest.stages.back().statement);
  return schedule(std::move(nest), target);
}

Nest schedule(Nest nest, const Target& target) {
  const auto has_window = [](const ir::ExprPtr& read) {
    return std::ranges::any_of(read->access.subscripts,
                               [](const auto& each) { return each.affine.terms.size() > 1; });
  };
  if (nest.sweep || std::ranges::none_of(reads_of(nest.stages.back().statement), has_window))
    return with_tiles_and_blocks(std::move(nest), target);
  Nest first = with_tiles_and_blocks(nest, target);
  if (first.stages.back().images < 0) return first;
  // What a tile across images loses shows only in its blocks.
  nest.stages.back().untiled = ir::only(first.stages.back().images);
  Nest second = with_tiles_and_blocks(std::move(nest), target);
  return second.cycles < costs_of(target).doubt_of_images * first.cycles ? second : first;
}

std::vector<ir::Statement> store_parts(Nest& nest, std::vector<ir::TensorInfo>& tensors) {
  std::vector<ir::Statement> totals;
  Stage& root = nest.stages.back();
  if (nest.split.parts > 1) {
    nest.split.kept = static_cast<int>(root.statement.indices.size());
    if (nest.affinity.index == nest.split.reduced) nest.affinity.index = nest.split.kept;
    totals.push_back(store_parts(nest, root, nest.split.parts, tensors));
    root.extents.push_back(nest.split.parts);
    root.cuts.push_back({.pieces = nest.split.parts});
  }
  for (Stage& stage : nest.stages) {
    if (!stage.rides()) continue;
    std::int64_t blocks = 1;
    for (const int index : stage.reduced) blocks *= root.cuts[stage.partners[index]].pieces;
    totals.push_back(store_parts(nest, stage, blocks, tensors));
    stage.extents.push_back(1);
    stage.cuts.emplace_back();
  }
  const std::vector<int> members = nest.members();
  for (int n = 0; nest.sweep && n < std::ssize(members); ++n) {
    Stage& stage = nest.stages[members[n]];
    if (!nest.sweep->stores_parts(n, stage.statement)) continue;
    totals.push_back(store_parts(nest, stage, nest.sweep->parts, tensors));
    stage.extents.push_back(1);
    stage.cuts.emplace_back();
  }
  return totals;
}

}  // namespace ricci::plan
