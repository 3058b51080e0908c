#include "plan/gpu/emit/placement.hpp"

#include <utility>

#include "plan/loop/operators.hpp"

namespace ricci::plan::gpu {

Tile place_thread(const StageFacts& facts) {
  Frame& frame = facts.frame;
  const Schedule& schedule = facts.stage.schedule;
  const std::size_t count = schedule.spreads.size();
  Tile tile = {{std::vector<Value>(count), std::vector<Value>(count), facts.kept},
               {Point(count)},
               Box(count),
               std::vector<Value>(count, frame.constant(0)),
               {}};
  Value rest = frame.thread();
  std::vector<int> weights(count, 1);
  schedule.for_each_digit([&](Digit digit) {
    Value& lane = tile.lanes[digit.index];
    lane = lane + take_digit(rest, digit.count) * weights[digit.index];
    weights[digit.index] *= digit.count;
  });
  if (schedule.threads() < frame.nest().threads) tile.is_active = equal(rest, 0);
  for (const int index : schedule.order) {
    const Spread& spread = schedule.spreads[index];
    tile.site.offsets[index] = tile.lanes[index] * spread.run;
    tile.ranges[index] = {frame.constant(0), frame.extent(facts.stage, index)};
    if (!ir::contains(facts.kept, index)) continue;
    const std::vector<Point> firsts = tile.points;
    for (int copy = 1; copy < spread.copies; ++copy) {
      for (Point point : firsts) {
        point[index] = spread.place(copy);
        tile.points.push_back(std::move(point));
      }
    }
  }
  return tile;
}

Registers::Registers(loop::Builder& builder, State start, std::size_t count) : builder_(builder) {
  for (std::size_t n = 0; n < count; ++n) {
    variables_.push_back(
        {builder.variable(start.value), start.extra ? builder.variable(start.extra) : Value{}});
  }
}

State Registers::get(std::size_t n) const {
  const State& state = variables_[n];
  return {builder_.get(state.value), state.extra ? builder_.get(state.extra) : Value{}};
}

void Registers::set(std::size_t n, State state) const {
  builder_.set(variables_[n].value, state.value);
  if (state.extra) builder_.set(variables_[n].extra, state.extra);
}

}  // namespace ricci::plan::gpu
