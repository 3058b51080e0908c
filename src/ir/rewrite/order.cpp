#include "ir/rewrite/order.hpp"

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "core/check.hpp"
#include "ir/rewrite/cycles.hpp"
#include "ir/rewrite/edit.hpp"

namespace ricci::ir {
namespace {

/// How a subscript of a read relates to the reader's own position on some axis.
struct Gap {
  /// The first less the second.
  Interval distance;
  bool names_it = false;
  bool is_same = false;

  auto looseness() const { return std::pair(!names_it, distance.high - distance.low); }
};

/// A read of one of the loop's targets.
struct Wait {
  int reader = 0;
  int writer = 0;
  /// By axis of the reader's target, and then of the writer's.
  std::vector<std::vector<Gap>> gaps = {};

  const Gap& along(const Dimension& dimension) const {
    return gaps[dimension.axes[reader]][dimension.axes[writer]];
  }
};

using Waits = std::vector<const Wait*>;

int rank_of(const Statement& statement) {
  return static_cast<int>(statement.target.subscripts.size());
}

std::int64_t extent_on(const Statement& statement, int axis) {
  const int index = index_on(statement.target, axis);
  return index < 0 ? 1 : statement.indices[index].extent;
}

Gap gap_between(const Statement& reader, int axis, const Subscript& subscript, std::int64_t size,
                std::span<const Affine> constraints) {
  const Affine& own = reader.target.subscripts[axis].affine;
  Gap gap = {{1 - extent_on(reader, axis), size - 1},
             (indices_of(own) & indices_of(subscript.affine)) != 0};
  if (subscript.general || subscript.edge > Edge::Pad) return gap;
  const Affine distance = subscript.affine + own * -1;
  gap.distance = bounds_in(reader, distance);
  gap.is_same = distance == Affine{};
  for (const Affine& constraint : constraints) {
    auto& [low, high] = gap.distance;
    high = std::min(high, bounds_in(reader, distance + constraint).high);
    low = std::max(low, bounds_in(reader, distance + constraint * -1).low);
  }
  return gap;
}

/// The most steps by which the element that is read may lie ahead, delays aside.
std::int64_t lead_of(const Wait& wait, const Dimension& time) {
  const auto [low, high] = wait.along(time).distance;
  return time.is_reversed ? time.extents[wait.writer] - time.extents[wait.reader] - low : high;
}

/// The fewest steps that it has been ready for.
std::int64_t slack_of(const Wait& wait, const Dimension& time) {
  return time.delays[wait.reader] - time.delays[wait.writer] - lead_of(wait, time);
}

class Finder {
 public:
  explicit Finder(std::span<const Statement> loop)
      : loop_(loop), count_(static_cast<int>(loop.size())), taken_(count_) {
    for (int reader = 0; reader < count_; ++reader) {
      const Statement& statement = loop[reader];
      const std::vector<Affine> constraints = conditions_of(statement.filter).constraints;
      for (const ExprPtr& read : reads_of_points(statement)) note(reader, *read, constraints);
      for (const ExprPtr& read : reads_of_elements(statement)) note(reader, *read, {});
    }
  }

  Order run() && {
    Waits open;
    for (const Wait& wait : waits_) open.push_back(&wait);
    for (Waits before; !stuck(open).empty();) {
      std::optional<Dimension> time = best_time(open);
      if (!time) return {.deadlock = cycle_in(stuck(open))};
      if (!order_.times.empty()) order_.skew = skew_for(before, order_.times.back(), *time);
      before = std::exchange(open, left_by(*time, open));
      order_.times.push_back(take(*std::move(time)));
    }
    order_.sequence = sequence_for(open);
    for (int axis = 0; axis < rank_of(loop_[0]); ++axis) {
      std::optional<Dimension> dimension = dimension_from(axis);
      if (dimension && is_free(*dimension)) order_.free.push_back(take(*std::move(dimension)));
    }
    return std::move(order_);
  }

 private:
  void note(int reader, const Expr& read, std::span<const Affine> constraints) {
    const auto writer = std::ranges::find(loop_, read.access.tensor,
                                          [](const Statement& each) { return each.target.tensor; });
    if (writer == loop_.end()) return;
    Wait& wait = waits_.emplace_back(Wait{reader, static_cast<int>(writer - loop_.begin())});
    for (int own = 0; own < rank_of(loop_[reader]); ++own) {
      std::vector<Gap>& gaps = wait.gaps.emplace_back();
      for (int axis = 0; axis < rank_of(*writer); ++axis) {
        gaps.push_back(gap_between(loop_[reader], own, read.access.subscripts[axis],
                                   extent_on(*writer, axis), constraints));
      }
    }
  }

  Dimension take(Dimension dimension) {
    for (int n = 0; n < count_; ++n) taken_[n] |= only(dimension.axes[n]);
    return dimension;
  }

  /// Gives an axis to the statement that some read ties most closely to one that has its own.
  bool spread(std::vector<int>& axes) const {
    std::optional<std::tuple<std::pair<bool, std::int64_t>, int, int>> best;
    for (const Wait& wait : waits_) {
      const int own = axes[wait.reader];
      const int other = axes[wait.writer];
      if ((own < 0) == (other < 0)) continue;
      const int next = own < 0 ? wait.reader : wait.writer;
      for (int axis = 0; axis < rank_of(loop_[next]); ++axis) {
        const Gap& gap = own < 0 ? wait.gaps[axis][other] : wait.gaps[own][axis];
        const std::tuple choice(gap.looseness(), next, axis);
        if (!contains(taken_[next], axis) && (!best || choice < *best)) best = choice;
      }
    }
    if (best) axes[std::get<1>(*best)] = std::get<2>(*best);
    return best.has_value();
  }

  /// The one that has this axis of the first target.
  std::optional<Dimension> dimension_from(int axis) const {
    if (contains(taken_[0], axis)) return {};
    Dimension dimension = {.axes = std::vector<int>(count_, -1), .delays = Dims(count_)};
    dimension.axes[0] = axis;
    for (int n = 1; n < count_; ++n) {
      if (!spread(dimension.axes)) return {};
    }
    for (int n = 0; n < count_; ++n)
      dimension.extents.push_back(extent_on(loop_[n], dimension.axes[n]));
    dimension.steps = dimension.extents[0];
    return dimension;
  }

  bool is_free(const Dimension& dimension) const {
    return dimension.steps > 1 &&
           std::ranges::count(dimension.extents, dimension.steps) == count_ &&
           std::ranges::all_of(waits_,
                               [&](const Wait& wait) { return wait.along(dimension).is_same; });
  }

  /// Delays statements until none reads ahead. That ends unless some cycle as a whole reads ahead.
  bool delay(Dimension& time, const Waits& open) const {
    for (int round = 0; round <= count_; ++round) {
      bool has_moved = false;
      for (const Wait* wait : open) {
        const std::int64_t slack = slack_of(*wait, time);
        time.delays[wait->reader] -= std::min<std::int64_t>(slack, 0);
        has_moved = has_moved || slack < 0;
      }
      if (has_moved) continue;
      for (int n = 0; n < count_; ++n)
        time.steps = std::max(time.steps, time.delays[n] + time.extents[n]);
      return true;
    }
    return false;
  }

  /// Those that may be for an element of the very same step.
  static Waits left_by(const Dimension& time, Waits open) {
    std::erase_if(open, [&](const Wait* wait) { return slack_of(*wait, time) > 0; });
    return open;
  }

  std::optional<Dimension> best_time(const Waits& open) const {
    std::optional<Dimension> best;
    std::size_t fewest = stuck(open).size();
    for (int axis = 0; axis < rank_of(loop_[0]); ++axis) {
      const std::optional<Dimension> dimension = dimension_from(axis);
      for (int reverses = 0; dimension && reverses < 2; ++reverses) {
        Dimension time = *dimension;
        time.is_reversed = reverses != 0;
        const std::size_t left = delay(time, open) ? stuck(left_by(time, open)).size() : fewest;
        if (left >= fewest) continue;
        fewest = left;
        best = std::move(time);
      }
    }
    return best;
  }

  static std::int64_t skew_for(const Waits& open, const Dimension& outer, const Dimension& inner) {
    std::int64_t skew = 1;
    for (const Wait* wait : open) {
      const std::int64_t slack = slack_of(*wait, outer);
      if (slack > 0) skew = std::max(skew, -slack_of(*wait, inner) / slack + 1);
    }
    return skew;
  }

  /// It lacks the statements that wait for a cycle.
  std::vector<int> sequence_for(const Waits& open) const {
    std::vector<int> missing(count_);
    for (const Wait* wait : open) ++missing[wait->reader];
    std::vector<int> sequence;
    for (auto next = missing.begin(); (next = std::ranges::find(missing, 0)) != missing.end();) {
      sequence.push_back(static_cast<int>(next - missing.begin()));
      *next = -1;
      for (const Wait* wait : open)
        missing[wait->reader] -= wait->writer == sequence.back() ? 1 : 0;
    }
    return sequence;
  }

  /// Those that no sequence of the statements can meet.
  Waits stuck(Waits open) const {
    std::vector<bool> is_ready(count_);
    for (const int statement : sequence_for(open)) is_ready[statement] = true;
    std::erase_if(open, [&](const Wait* wait) { return is_ready[wait->writer]; });
    return open;
  }

  static std::vector<int> cycle_in(const Waits& stuck) {
    std::vector<int> path = {stuck.front()->reader};
    while (true) {
      const int next = (*std::ranges::find(stuck, path.back(), &Wait::reader))->writer;
      if (const auto seen = std::ranges::find(path, next); seen != path.end())
        return {seen, path.end()};
      path.push_back(next);
    }
  }

  std::span<const Statement> loop_;
  int count_;
  std::vector<Wait> waits_;
  /// By statement, the axes that belong to a dimension.
  std::vector<IndexSet> taken_;
  Order order_;
};

}  // namespace

Order find_order(std::span<const Statement> loop) { return Finder(loop).run(); }

Order order_of(std::span<const Statement> loop) {
  Order order = find_order(loop);
  ensure(order.deadlock.empty(), "a recurrence keeps an order through every rewrite");
  return order;
}

}  // namespace ricci::ir
