#include "plan/cpu/lookahead.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "plan/cpu/tile_cost.hpp"
#include "plan/cpu/workload.hpp"

namespace ricci::plan {
namespace {

// In bytes. A run shorter than this is over before the hardware has got ahead of it.
constexpr double kLongRun = 4096;
/// Enough in flight to hide the latency of memory, and little enough to stay in the cache.
constexpr double kLeastAhead = 4096;
constexpr double kMostAhead = 128 << 10;
constexpr double kFewReaders = 8;

/// The kept indices that take several tiles in a block, innermost first.
std::vector<int> running_loops(const Stage& stage) {
  std::vector<int> loops(stage.kept.rbegin(), stage.kept.rend());
  std::erase_if(loops,
                [&](int index) { return stage.cuts[index].longest <= stage.tile.span(index); });
  return loops;
}

/// Whether the stage goes through the read in one long run after another.
bool is_sequential(const Stage& stage, const Use& use) {
  if (ir::contains(use.indices, stage.tile.row.index) &&
      std::abs(use.strides[stage.tile.row.index]) * use.element_bytes > kLineBytes) {
    return false;
  }
  double run = use.element_bytes;
  for (auto index = stage.kept.rbegin(); index != stage.kept.rend() && run < kLongRun; ++index) {
    const double stride = std::abs(use.strides[*index]) * use.element_bytes;
    const auto length = static_cast<double>(stage.cuts[*index].longest);
    if (length > 1 && stride > run + kLineBytes) return false;
    run += stride * (length - 1);
  }
  return true;
}

bool is_far_away(const Use& use, int index, const Target& target) {
  return !use.is_held && use.irregular == 0 && use.strides[index] != 0 &&
         2 * use.tensor_bytes > static_cast<double>(target.l2_bytes);
}

bool reads(const Stage& stage, int tensor) {
  return std::ranges::any_of(reads_of(stage.statement), [&](const ir::ExprPtr& read) {
    return read->access.tensor == tensor;
  });
}

/// Whether an earlier stage has just brought its part of the tensor into the cache.
bool is_fetched(const Nest& nest, int number, int tensor) {
  const Stage& stage = nest.stages[number];
  return std::any_of(nest.stages.begin(), nest.stages.begin() + number, [&](const Stage& earlier) {
    return earlier.parent == stage.parent && earlier.level == stage.level && reads(earlier, tensor);
  });
}

/// Where rows are reduced and then mapped, the reduction alone would wait for memory. So the map
/// asks for the rows of the next block.
Lookahead for_next_block(const Nest& nest, const Workload& work, const Target& target) {
  const Stage& stage = work.stage;
  Lookahead lookahead;
  if (work.reduced != 0 || stage.is_pack) return lookahead;
  for (const int index : stage.kept) {
    if (index != stage.tile.column.index) lookahead = {index, stage.cuts[index].longest};
  }
  for (const Use& use : work.reads) {
    const auto reduces_it = [&](const Stage& other) {
      return other.tile.lanes_reduce && reads(other, use.access.tensor);
    };
    if (lookahead.index >= 0 && is_far_away(use, lookahead.index, target) &&
        std::ranges::any_of(nest.stages, reduces_it)) {
      lookahead.reads.push_back(use.access);
    }
  }
  return lookahead;
}

/// A tile that reduces several short rows at once reads them in an order that the hardware does not
/// foresee, so it asks for the rows of a later tile.
Lookahead for_later_rows(const Workload& work, const Target& target) {
  const Tile& tile = work.stage.tile;
  Lookahead lookahead{.goes_by_rounds = true};
  for (const Use& use : work.reads) {
    const auto is_same = [&](const ir::Access& other) { return other.tensor == use.access.tensor; };
    for (const Unroll& rows : {tile.row, tile.column}) {
      if (rows.copies == 1 || use.strides[tile.inner.index] != 1 || use.is_held ||
          use.irregular != 0 || !ir::contains(use.indices, rows.index) ||
          4 * use.tensor_bytes < static_cast<double>(target.l2_bytes) ||
          std::ranges::any_of(lookahead.reads, is_same) ||
          (lookahead.index >= 0 && lookahead.index != rows.index) ||
          count_points(work.stage.statement, work.kept & ~use.indices) > kFewReaders) {
        continue;
      }
      const double bytes = std::abs(use.strides[rows.index]) * use.element_bytes * rows.copies;
      // Rows within one line are a window, which is read in one run.
      if (bytes < kLineBytes || bytes > kMostAhead) continue;
      lookahead.index = rows.index;
      lookahead.distance = static_cast<std::int64_t>(std::ceil(kLeastAhead / bytes)) * rows.copies;
      lookahead.reads.push_back(use.access);
    }
  }
  return lookahead;
}

/// Rows that data picks from a large table each wait for memory, unless they were asked for.
Lookahead for_picked_rows(const Nest& nest, const Workload& work, const Target& target) {
  constexpr double kLeastRowsAhead = 4;
  constexpr double kMostRowsAhead = 24;
  const Tile& tile = work.stage.tile;
  const int along = tile.vector_index();
  const auto is_held = [&](const ir::ExprPtr& node) {
    return node->op == ir::Op::Read && nest.maker_of(node->access.tensor) >= 0;
  };
  Lookahead lookahead{.follows_data = true};
  for (const Use& use : work.reads) {
    if (along < 0 || use.is_held || !std::has_single_bit(use.irregular) ||
        (use.irregular & work.kept & ~ir::only(along)) == 0 || use.strides[along] != 1 ||
        (use.indices & ~use.irregular) != ir::only(along) ||
        use.tensor_bytes <= 4 * static_cast<double>(target.l2_bytes) ||
        std::ranges::any_of(ir::nodes_of({use.read}), is_held)) {
      continue;
    }
    const int index = std::countr_zero(use.irregular);
    const double bytes = static_cast<double>(work.stage.extents[along]) * use.element_bytes;
    // The core itself looks past many shorter rows.
    if (bytes < kLineBytes || bytes > kLongRun) continue;
    if (lookahead.index >= 0 && lookahead.index != index) continue;
    lookahead.index = index;
    lookahead.distance =
        std::lround(std::clamp(kLeastAhead / 2 / bytes, kLeastRowsAhead, kMostRowsAhead));
    lookahead.reads.push_back(use.access);
  }
  return lookahead;
}

/// Along the innermost of `loops`, or the next if that is short.
Lookahead some_tiles_ahead(const Workload& work, const std::vector<int>& loops) {
  const Tile& tile = work.stage.tile;
  double round = static_cast<double>(tile.column.span() * tile.row.span()) *
                 work.lane_bytes(tile.column.index);
  for (const Unroll& choice : tile.choices) round *= choice.copies;
  const std::int64_t rounds = divide_up(work.stage.cuts[loops[0]].longest, tile.span(loops[0]));
  const double sweep = round * static_cast<double>(rounds);
  const bool is_short = loops.size() > 1 && sweep <= kMostAhead;
  const int index = loops[is_short ? 1 : 0];
  const auto tiles = static_cast<std::int64_t>(std::ceil(kLeastAhead / (is_short ? sweep : round)));
  return {index, tiles * tile.span(index)};
}

}  // namespace

Lookahead choose_claim(const Nest& nest, int number, const Target& target) {
  constexpr double kLongSum = 32;
  constexpr double kLongMap = 16;
  const Stage& stage = nest.stages[number];
  const ir::Access& access = stage.statement.target;
  if (target.cores == 1 || stage.is_pack || stage.rides() || nest.holder_of(access.tensor) >= 0 ||
      stage.tile.lanes_reduce || stage.tile.column.index < 0 || !is_affine(access) ||
      bytes_of(nest.tensors[access.tensor]) < static_cast<double>(target.l1_bytes)) {
    return {};
  }
  const Workload work = workload_of(nest, number);
  if (count_points(stage.statement, work.reduced) >= kLongSum) return {stage.tile.column.index, 0};
  // Short work has many stores under way at once.
  if (work.body_instructions < kLongMap) return {};
  const std::vector<int> loops = running_loops(stage);
  const bool is_dense = is_shuffled(work.target.strides[stage.tile.column.index]);
  return loops.empty() || !is_dense ? Lookahead{} : some_tiles_ahead(work, loops);
}

Lookahead choose_lookahead(const Nest& nest, int number, const Target& target) {
  const Workload work = workload_of(nest, number);
  const Stage& stage = work.stage;
  const std::vector<int> loops = running_loops(stage);
  if (Lookahead rows = for_picked_rows(nest, work, target); !rows.reads.empty()) return rows;
  if (Lookahead next = for_next_block(nest, work, target); !next.reads.empty()) return next;
  if (stage.tile.lanes_reduce) {
    Lookahead later = for_later_rows(work, target);
    std::erase_if(later.reads, [&](const ir::Access& access) {
      return is_fetched(nest, number, access.tensor);
    });
    return later;
  }
  // A reduction that reads each element many times has no time to lose to a miss.
  if (loops.empty() || (work.reduced != 0 && stage.tile.window.terms.empty())) return {};

  Lookahead lookahead = some_tiles_ahead(work, loops);
  for (const Use& use : work.reads) {
    if (!is_far_away(use, lookahead.index, target) || is_sequential(stage, use)) continue;
    const double stride = std::abs(use.strides[lookahead.index]) * use.element_bytes;
    lookahead.distance =
        std::max(lookahead.distance, static_cast<std::int64_t>(kLineBytes / stride));
    lookahead.reads.push_back(use.access);
  }
  return lookahead;
}

}  // namespace ricci::plan
