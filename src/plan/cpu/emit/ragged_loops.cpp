#include "plan/cpu/emit/ragged_loops.hpp"

#include <algorithm>
#include <bit>

#include "plan/loop/operators.hpp"

namespace ricci::plan {
namespace {

/// What a range costs beyond its points, in points.
constexpr int kRangeOverhead = 4;

/// The range that runs on along `index` alone, if nothing limits the length of a piece of that.
const RaggedRange* running_range(const StageFacts& facts, int index) {
  const Stage& stage = facts.stage;
  const auto is_sliced = [&](int reduced) { return stage.cuts[reduced].pieces > 1; };
  if (facts.frame.nest().stages.size() > 1 || stage.cuts[index].pieces == 1 ||
      std::ranges::any_of(stage.reduced, is_sliced)) {
    return nullptr;
  }
  const auto found = std::ranges::find_if(facts.ragged, [&](const RaggedRange& range) {
    return range.is_sparse && range.owners == ir::only(index) &&
           running_owner(stage.statement, range) == index;
  });
  return found != facts.ragged.end() ? &*found : nullptr;
}

}  // namespace

Range narrowed(const RaggedRange& bounds, Range range, Evaluator& evaluator,
               const std::vector<Point>& elements) {
  return narrowed(bounds, range, [&](const ir::ExprPtr& limit, bool is_end) {
    const auto further = [&](Value a, Value b) {
      return !a || a.id == b.id ? b : is_end ? max(a, b) : min(a, b);
    };
    Value lanes;
    for (const Point point : elements) lanes = further(lanes, evaluator.at(limit, point));
    if (lanes.lanes() == 1) return lanes;
    Value furthest;
    for (int lane = 0; lane < lanes.lanes(); ++lane)
      furthest = further(furthest, lanes.builder->extract(lanes, lane));
    return furthest;
  });
}

std::optional<Range> balanced_piece(const StageFacts& facts, const Box& box, int index, Value count,
                                    Value number) {
  const RaggedRange* range = running_range(facts, index);
  if (range == nullptr) return std::nullopt;
  loop::Builder& builder = facts.frame.builder();
  const Value rows = box[index].end;
  const auto work_at = [&](Value row) {
    Site site = {std::vector(box.size(), row)};
    Evaluator evaluator(facts, site);
    const auto [begin, end] = narrowed(*range, box[range->index], evaluator, {Point{}});
    return Range{begin + row * kRangeOverhead, end + (row + 1) * kRangeOverhead};
  };
  const Value first = work_at(builder.integer(0)).begin;
  const Value share = max(work_at(rows - 1).end - first, 0) / count;
  const auto longest = static_cast<std::uint64_t>(facts.stage.extents[index]);
  // A bisection finds ascending cuts for ascending goals, even among bounds that do not ascend.
  const auto cut = [&](Value piece) {
    const Value row = builder.variable(builder.integer(0));
    const Value step =
        builder.variable(builder.parameter(static_cast<std::int64_t>(std::bit_floor(longest))));
    builder.loop(builder.integer(0), builder.parameter(std::bit_width(longest)), builder.integer(1),
                 [&](Value) {
                   const Value probe = min(builder.get(row) + builder.get(step), rows - 1);
                   const Value is_before = work_at(probe).begin - first <= share * piece;
                   builder.set(row, select(is_before, probe, builder.get(row)));
                   builder.set(step, builder.get(step) / 2);
                 });
    return builder.get(row);
  };
  return Range{select(equal(number, 0), builder.integer(0), cut(number)),
               select(equal(number + 1, count), rows, cut(number + 1))};
}

}  // namespace ricci::plan
