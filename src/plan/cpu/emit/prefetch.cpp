#include "plan/cpu/emit/prefetch.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "plan/loop/operators.hpp"

namespace ricci::plan {
namespace {

/// Positions of a run of `count`, one in each line. They count down from the last, since the line
/// of the first is often the last of the tile before.
std::vector<int> one_for_each_line(std::int64_t count, Value stride, loop::Element element) {
  const std::int64_t bytes =
      std::abs(stride.as_integer().value_or(kLineBytes)) * std::max(bits_of(element) / 8, 1);
  const std::int64_t step = bytes == 0 ? count : std::max<std::int64_t>(kLineBytes / bytes, 1);
  std::vector<int> positions;
  for (std::int64_t n = (count - 1) % step; n < count; n += step) {
    positions.push_back(static_cast<int>(n));
  }
  return positions;
}

/// Whether `reduced` moves through the tensor in the same direction as the kept indices.
bool leads_onward(const ir::Access& access, int reduced, ir::IndexSet kept) {
  return std::ranges::none_of(access.subscripts, [&](const ir::Subscript& subscript) {
    const std::int64_t own = subscript.affine.coefficient(reduced);
    return std::ranges::any_of(subscript.affine.terms, [&](const ir::Affine::Term& term) {
      return own != 0 && ir::contains(kept, term.index) && (term.coefficient < 0) != (own < 0);
    });
  });
}

Site site_ahead(const StageFacts& facts, const Box& box, const Lookahead& lookahead) {
  Site site{.positions = {}, .is_interior = true};
  for (const Range& range : box) site.positions.push_back(range.begin);
  Value& position = site.positions[lookahead.index];
  if (lookahead.distance > 0)
    position = position + facts.frame.argument(&lookahead.distance, lookahead.distance);
  return site;
}

/// Buffers, and the values of offsets in them.
using Asked = std::set<std::pair<int, int>>;

void prefetch_tile(const StageFacts& facts, const Site& site, const ir::Access& access,
                   Asked& asked) {
  const Tile& tile = facts.stage.tile;
  Evaluator evaluator(facts, site);
  const Address first = evaluator.address(access, {});
  const Place& place = *first.place;
  const Value row_stride = evaluator.address(access, {.row = 1}).shift - first.shift;
  for (const int row : one_for_each_line(tile.row.span(), row_stride, place.element)) {
    for (const int lane : one_for_each_line(tile.column.span(), first.stride, place.element)) {
      const Value offset = first.offset + (row_stride * row + first.stride * lane);
      if (!asked.emplace(place.buffer, offset.id).second) continue;
      facts.frame.builder().prefetch(place.buffer, place.element, offset);
    }
  }
}

void prefetch_picked_rows(const StageFacts& facts, Site site) {
  constexpr std::int64_t kLongestStart = 128;
  const Stage& stage = facts.stage;
  const Tile& tile = stage.tile;
  const int index = stage.lookahead.index;
  const Value extent = facts.frame.number(stage.statement.indices[index].extent);
  const std::int64_t count = tile.lanes_reduce
                                 ? std::min(stage.extents[tile.inner.index], kLongestStart)
                                 : std::min(stage.extents[tile.column.index], tile.column.span());
  const Value first = site.positions[index];
  site.is_interior = false;
  for (std::int64_t row = 0; row < tile.span(index); ++row) {
    site.positions[index] = min(first + row, extent - 1);
    Evaluator evaluator(facts, site);
    for (const ir::Access& access : stage.lookahead.reads) {
      const Address start = evaluator.address(access, {});
      const Place& place = *start.place;
      std::vector<int> lanes = one_for_each_line(count, start.stride, place.element);
      if (lanes.front() != 0) lanes.push_back(0);
      for (const int lane : lanes)
        facts.frame.builder().prefetch(place.buffer, place.element, start.first() + lane);
    }
  }
}

}  // namespace

void emit_prefetches(const StageFacts& facts, Site round) {
  const auto& [index, distance, reads, goes_by_rounds, follows_data] = facts.stage.lookahead;
  if (reads.empty() || !goes_by_rounds) return;
  const Tile& tile = facts.stage.tile;
  round.is_interior = true;
  Evaluator evaluator(facts, round);
  const bool is_row = index == tile.row.index;
  for (const ir::Access& access : reads) {
    const Address first = evaluator.address(access, {});
    const Place& place = *first.place;
    const Value stride =
        evaluator.address(access, is_row ? Point{.row = 1} : Point{.column = 1}).shift -
        first.shift;
    for (int row = 0; row < tile.span(index); ++row) {
      for (const int lane : one_for_each_line(tile.inner.span(), first.stride, place.element)) {
        const Value shift = stride * (facts.frame.argument(&distance, distance) + row) + lane;
        facts.frame.builder().prefetch(place.buffer, place.element, first.offset + shift);
      }
    }
  }
}

void emit_prefetches(const StageFacts& facts, const Box& box) {
  const auto& [index, distance, reads, goes_by_rounds, follows_data] = facts.stage.lookahead;
  if (reads.empty() || goes_by_rounds) return;
  Site site = site_ahead(facts, box, facts.stage.lookahead);
  if (follows_data) return prefetch_picked_rows(facts, std::move(site));

  Asked asked;
  for (const ir::Access& access : reads) {
    // Earlier tiles have read all of a window but its far corner.
    for (const int reduced : facts.stage.reduced) {
      const bool leads = leads_onward(access, reduced, kept_indices(facts.stage.statement));
      site.positions[reduced] = leads ? box[reduced].end - 1 : box[reduced].begin;
    }
    prefetch_tile(facts, site, access, asked);
  }
}

void emit_claims(const StageFacts& facts, const Box& box) {
  const Lookahead& claim = facts.stage.claim;
  if (claim.index < 0) return;
  Asked asked;
  prefetch_tile(facts, site_ahead(facts, box, claim), facts.stage.statement.target, asked);
}

}  // namespace ricci::plan
