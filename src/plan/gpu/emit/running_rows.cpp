#include "plan/gpu/emit/running_rows.hpp"

#include <array>
#include <limits>
#include <numbers>

#include "plan/gpu/emit/children.hpp"
#include "plan/gpu/emit/reduction.hpp"
#include "plan/gpu/emit/tree.hpp"
#include "plan/loop/operators.hpp"
#include "plan/loop/scalar/operations.hpp"

namespace ricci::plan::gpu {
namespace {

using loop::Element;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// A NaN among the scores shows in the sum of their exponentials.
Value greater(Value a, Value b) { return a.builder->call(loop::Function::Fmax, a, b); }

/// It keeps inf - inf out of the exponents.
Value nearest_finite(Value x) {
  const double most = x.element() == Element::F32 ? std::numeric_limits<float>::max()
                                                  : std::numeric_limits<double>::max();
  return min(greater(x, like(x, -most)), most);
}

}  // namespace

RunningRows::RunningRows(const StageFacts& facts, const Tile& tile)
    : facts_(facts),
      tile_(tile),
      frame_(facts.frame),
      builder_(frame_.builder()),
      running_(*frame_.nest().running),  // NOLINT(bugprone-unchecked-optional-access)
      scores_(frame_, kScores),
      weighting_(frame_, kScores, running_.weighting),
      type_{facts.widths.accumulator()} {
  for (const Point& point : tile.points) {
    if (point != row_of(point)) continue;
    rows_[point] = {builder_.variable(builder_.real(-kInfinity, type_)),
                    builder_.variable(builder_.real(0, type_)),
                    builder_.variable(builder_.boolean(false))};
  }
}

Point RunningRows::row_of(Point point) const {
  point.resize(facts_.stage.box.size());
  point[running_.keys] = point[running_.columns] = 0;
  return point;
}

/// Weights that are about to be rounded can do with the hardware's own.
Value RunningRows::exponential(Value x) const {
  if (facts_.stage.schedule.matrix == nullptr) return emit_operation(ir::Op::Exp, std::array{x});
  return builder_.call(loop::Function::QuickExp2, x * std::numbers::log2e);
}

std::vector<Value> RunningRows::across_row(ir::Reducer reducer,
                                           const std::vector<Value>& own) const {
  return join_neighbours(frame_, facts_.stage.schedule.spreads[running_.columns].threads, own,
                         [&](Value a, Value b) {
                           if (reducer == ir::Reducer::Max) return greater(a, b);
                           return reducer == ir::Reducer::Sum ? a + b : a | b;
                         });
}

std::vector<Value> RunningRows::scores_of(const Tile& tile) const {
  std::vector<Value> scores;
  emit_reduction(scores_, tile, true,
                 [&](Evaluator&, const std::vector<Value>& values, const std::vector<State>&) {
                   scores = values;
                 });
  return scores;
}

/// Gives `filling` to the keys past the end, and to those that the filter drops.
void RunningRows::drop_hidden(const Chunk& chunk, const Tile& tile, std::vector<Value>& values,
                              double filling) const {
  for (Value& value : values) value = builder_.variable(value);
  const auto see_all = [&] {
    for (const auto& [point, row] : rows_) builder_.set(row.seen, builder_.boolean(true));
  };
  builder_.branch(chunk.passes & chunk.is_full, see_all, [&] {
    Evaluator evaluator(weighting_, tile.site);
    for (std::size_t n = 0; n < values.size(); ++n) {
      const Point& point = tile.points[n];
      Value counts = evaluator.in_range(ir::only(running_.keys), point);
      if (running_.weighting.filter)
        counts = counts & evaluator.at(running_.weighting.filter, point);
      builder_.set(values[n], select(counts, builder_.get(values[n]), filling));
      const Value seen = rows_.at(row_of(point)).seen;
      builder_.set(seen, builder_.get(seen) | counts);
    }
  });
  for (Value& value : values) value = builder_.get(value);
}

void RunningRows::share_weights(const Tile& tile, const std::vector<Value>& weights) const {
  frame_.hold(kScores, tile.site.origins);
  for (std::size_t n = 0; n < weights.size(); ++n) {
    Value offset = frame_.constant(0);
    for (const int index : ir::members(scores_.kept)) {
      offset = offset +
               (tile.site.offsets[index] + tile.points[n][index]) * scores_.stage.pitches[index];
    }
    frame_.store_held(kScores, offset, weights[n], {});
  }
  builder_.barrier();
}

Weights RunningRows::advance(const Chunk& chunk, const Registers& totals) {
  Tile tile = place_thread(scores_);
  for (const int index : ir::members(scores_.kept))
    tile.site.origins[index] = chunk.site.origins[index];
  std::vector<Value> values = scores_of(tile);
  drop_hidden(chunk, tile, values, -kInfinity);

  std::map<Point, Value> peaks;
  for (const auto& [point, row] : rows_) peaks[point] = builder_.get(row.peak);
  for (std::size_t n = 0; n < values.size(); ++n) {
    Value& peak = peaks.at(row_of(tile.points[n]));
    peak = greater(peak, values[n]);
  }
  std::vector<Value> own;
  own.reserve(peaks.size());
  for (const auto& [point, peak] : peaks) own.push_back(peak);
  const std::vector<Value> joined = across_row(ir::Reducer::Max, own);

  std::map<Point, Value> decays;
  std::map<Point, Value> masses;
  auto next = joined.begin();
  for (const auto& [point, row] : rows_) {
    peaks[point] = nearest_finite(*next);
    decays[point] = exponential(nearest_finite(builder_.get(row.peak)) - peaks[point]);
    builder_.set(row.peak, *next++);
  }
  for (const Registers* registers : {&chunk.sums, &totals}) {
    for (std::size_t n = 0; n < registers->size(); ++n)
      registers->set(n, {registers->get(n).value * decays.at(row_of(tile_.points[n]))});
  }
  Evaluator evaluator(weighting_, tile.site);
  for (std::size_t n = 0; n < values.size(); ++n) {
    const Point row = row_of(tile.points[n]);
    const Value power = exponential(values[n] - peaks.at(row));
    Value& mass = masses[row];
    mass = mass ? mass + power : power;
    values[n] = evaluator.finalise(running_.weighting.finaliser, tile.points[n], power);
  }
  for (const auto& [point, row] : rows_)
    builder_.set(row.mass, builder_.get(row.mass) * decays.at(point) + masses.at(point));
  if (running_.weighting.finaliser) drop_hidden(chunk, tile, values, 0);

  Weights weights;
  if (facts_.stage.schedule.matrix == nullptr) share_weights(tile, values);
  for (std::size_t n = 0; n < values.size(); ++n) {
    Point point = tile.points[n];
    point.resize(facts_.stage.box.size());
    weights[point] = values[n];
  }
  return weights;
}

void RunningRows::finish() {
  std::vector<Value> masses;
  std::vector<Value> seen;
  for (const auto& [point, row] : rows_) {
    masses.push_back(builder_.get(row.mass));
    seen.push_back(convert(builder_.get(row.seen), Element::I32));
  }
  masses = across_row(ir::Reducer::Sum, masses);
  seen = across_row(ir::Reducer::Any, seen);
  std::map<Point, Row> last;
  for (const auto& [point, row] : rows_) {
    const Value mass = masses[last.size()];
    const Row numbers = {select(is_nan(mass), mass, builder_.get(row.peak)), mass,
                         not_equal(seen[last.size()], 0)};
    last[point] = numbers;
  }
  for (const auto& [tensor, member] : {std::pair{running_.peak, &Row::peak},
                                       {running_.mass, &Row::mass},
                                       {running_.seen, &Row::seen}}) {
    frame_.registers[tensor] = [this, last, member](const Point& point) {
      return last.at(row_of(point)).*member;
    };
  }
  Site site = tile_.site;
  site.mask = equal(site.origins[running_.columns] + site.offsets[running_.columns], 0);
  for (const ir::Statement& result : running_.row_results) {
    const StageFacts facts(frame_, 0, result);
    Evaluator evaluator(facts, site);
    for (const auto& [point, row] : rows_)
      evaluator.store(result.target, point, evaluator.at(result.body, point));
  }
}

}  // namespace ricci::plan::gpu
