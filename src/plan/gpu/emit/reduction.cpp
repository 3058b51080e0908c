#include "plan/gpu/emit/reduction.hpp"

#include <algorithm>
#include <span>
#include <unordered_set>
#include <utility>

#include "plan/codegen/bounds.hpp"
#include "plan/gpu/emit/tree.hpp"
#include "plan/loop/operators.hpp"
#include "plan/passes/constraints.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/ragged.hpp"

namespace ricci::plan::gpu {
namespace {

using loop::Element;

/// An accumulator for each point.
class Registers {
 public:
  Registers(loop::Builder& builder, State start, std::size_t count) : builder_(builder) {
    for (std::size_t n = 0; n < count; ++n) {
      variables_.push_back(
          {builder.variable(start.value), start.extra ? builder.variable(start.extra) : Value{}});
    }
  }

  State get(std::size_t n) const {
    const State& state = variables_[n];
    return {builder_.get(state.value), state.extra ? builder_.get(state.extra) : Value{}};
  }

  void set(std::size_t n, State state) const {
    builder_.set(variables_[n].value, state.value);
    if (state.extra) builder_.set(variables_[n].extra, state.extra);
  }

 private:
  loop::Builder& builder_;
  std::vector<State> variables_;
};

class Reduction {
 public:
  Reduction(const StageFacts& facts, const Tile& tile, const Staging& staging)
      : facts_(facts),
        frame_(facts.frame),
        builder_(frame_.builder()),
        statement_(facts.stage.statement),
        schedule_(facts.stage.schedule),
        tile_(tile),
        staging_(staging),
        accumulator_(builder_, statement_.reducer, facts.widths.accumulator(),
                     facts.widths.position()),
        invariants_(facts, tile.site),
        site_(tile.site),
        ranges_(tile.ranges),
        sums_(builder_, accumulator_.identity(1), tile.points.size()),
        totals_(builder_, accumulator_.identity(1), has_totals() ? tile.points.size() : 0),
        chunks_(builder_.variable(frame_.constant(0))) {
    loops_.assign(schedule_.order.rbegin(), schedule_.order.rend());
    std::erase_if(loops_, [&](int index) { return ir::contains(facts.kept, index); });
    if (statement_.has_fixed_order) std::ranges::sort(loops_);
    std::ranges::stable_partition(loops_, [&](int index) { return index != schedule_.inner; });
  }

  void emit(const Finish& finish) {
    narrow_by_constraints();
    for (const RaggedRange& range : ragged_ranges(statement_)) narrow_by_data(range);
    for (const int index : loops_) site_.origins[index] = ranges_[index].begin;
    staging_.write(site_, false);
    hoist(statement_.body);
    hoist(statement_.filter);
    chunk_loops(loops_);

    std::vector<State> states;
    for (std::size_t n = 0; n < tile_.points.size(); ++n) {
      states.push_back(has_totals() ? accumulator_.merge(totals_.get(n), sums_.get(n))
                                    : sums_.get(n));
    }
    join_threads(facts_, tile_, accumulator_, states, [&](const std::vector<State>& joined) {
      Evaluator evaluator(facts_, tile_.site, &invariants_);
      finish(evaluator, accumulator_, joined);
    });
  }

 private:
  bool has_totals() const { return schedule_.chunks_per_total > 0; }

  bool goes_by_chunks(int index) const {
    return (has_totals() || staging_.has_moving_children) && ir::contains(staging_.chunked, index);
  }

  /// Moves the ends of a range inwards to where the I64s `begin` and `end` say.
  void narrow(int index, Value begin, Value end) {
    Range& range = ranges_[index];
    const Value first = convert(range.begin, Element::I64);
    const Value last = convert(range.end, Element::I64);
    begin = min(max(begin, first), last);
    range = {convert(begin, frame_.index_type()),
             convert(min(max(end, begin), last), frame_.index_type())};
  }

  void narrow_by_constraints() {
    const std::vector<ir::Affine> constraints = conditions_of(statement_.filter).constraints;
    Box box = ranges_;
    for (int index = 0; index < std::ssize(box); ++index) {
      Range& range = box[index];
      const Value origin = site_.origins[index];
      if (ir::contains(facts_.kept, index))
        range = {origin, origin + schedule_.spreads[index].span()};
      range = {convert(range.begin, Element::I64), convert(range.end, Element::I64)};
    }
    for (const int index : loops_) {
      const Range range = narrowed(builder_, constraints, index, box);
      if (range.begin.id != box[index].begin.id || range.end.id != box[index].end.id)
        narrow(index, range.begin, range.end);
    }
    const std::vector<ir::Affine> guard = conditions_of(guard_of(statement_)).constraints;
    if (guard.empty()) return;
    Range& outermost = ranges_[loops_.front()];
    outermost.end =
        select(holds(builder_, guard, box, Where::Somewhere), outermost.end, outermost.begin);
  }

  void narrow_by_data(const RaggedRange& range) {
    constexpr std::int64_t kFar = std::int64_t{1} << 62;
    const auto bound = [&](const ir::ExprPtr& limit, std::int64_t shift) {
      const Value value = convert(invariants_.at(limit, tile_.points[0]), Element::I64);
      return min(max(value, -kFar), kFar) + shift;
    };
    narrow(range.index, bound(range.begin, range.begin_shift), bound(range.end, range.end_shift));
  }

  /// Computes ahead of the loops what they would compute again each round.
  void hoist(const ir::ExprPtr& expr) {
    if (!expr || !hoisted_.insert(expr.get()).second) return;
    if ((facts_.indices.at(expr.get()) & ~facts_.kept) != 0) {
      for (const ir::ExprPtr& child : children_of(*expr)) hoist(child);
      return;
    }
    for (const Point& point : tile_.points) invariants_.at(expr, point);
  }

  void chunk_loops(std::span<const int> indices) {
    if (indices.empty()) return chunk();
    const int index = indices[0];
    if (!goes_by_chunks(index)) return chunk_loops(indices.subspan(1));
    builder_.loop(ranges_[index].begin, ranges_[index].end,
                  frame_.constant(schedule_.spreads[index].span()), [&](Value origin) {
                    site_.origins[index] = origin;
                    chunk_loops(indices.subspan(1));
                  });
  }

  void chunk() {
    staging_.write(site_, true);
    term_loops(loops_);
    if (!has_totals()) return;
    const Value count = builder_.get(chunks_) + 1;
    builder_.set(chunks_, count);
    builder_.branch(equal(count, schedule_.chunks_per_total), [&] {
      builder_.set(chunks_, frame_.constant(0));
      for (std::size_t n = 0; n < tile_.points.size(); ++n) {
        totals_.set(n, accumulator_.merge(totals_.get(n), sums_.get(n)));
        sums_.set(n, accumulator_.identity(1));
      }
    });
  }

  /// Each thread stops at the end of the range, so no term needs a mask.
  void term_loops(std::span<const int> indices) {
    const int index = indices[0];
    const Spread& spread = schedule_.spreads[index];
    Value limit = ranges_[index].end - site_.origins[index];
    if (goes_by_chunks(index)) limit = min(limit, spread.span());
    const auto run = [&](Value first, Value end, int terms) {
      builder_.loop(first, end, frame_.constant(std::int64_t{terms} * spread.threads),
                    [&](Value at) {
                      site_.offsets[index] = at;
                      indices.size() > 1 ? term_loops(indices.subspan(1)) : round(terms);
                    });
    };
    const Value first = tile_.lanes[index];
    const int unroll = indices.size() > 1 ? 1 : schedule_.unroll;
    if (unroll == 1) return run(first, limit, 1);
    const Value terms = (limit - first + (spread.threads - 1)) / spread.threads;
    const Value rest = first + terms / unroll * (unroll * spread.threads);
    run(first, rest, unroll);
    run(rest, limit, 1);
  }

  Term term_at(Evaluator& evaluator, const Point& point) const {
    const bool is_product = fuses_product(statement_);
    Term term{evaluator.at(is_product ? statement_.body->operands[0] : statement_.body, point)};
    if (is_product) term.factor = evaluator.at(statement_.body->operands[1], point);
    if (statement_.filter) term.mask = evaluator.at(statement_.filter, point);
    if (ir::finds_position(statement_.reducer)) {
      term.position = convert(evaluator.position(schedule_.inner, point), facts_.widths.position());
    }
    return term;
  }

  /// How many terms the accumulator takes at once, for less than one by one.
  int batch_of(int terms) const {
    if (statement_.has_fixed_order) return 1;
    if (statement_.reducer == ir::Reducer::LogSumExp) return terms;
    return statement_.reducer == ir::Reducer::Max || statement_.reducer == ir::Reducer::Min ? 2 : 1;
  }

  void round(int count) {
    Evaluator evaluator(facts_, site_, &invariants_);
    const int batch = batch_of(count);
    for (int first = 0; first < count; first += batch) {
      for (std::size_t n = 0; n < tile_.points.size(); ++n) {
        std::vector<Term> terms;
        Point point = tile_.points[n];
        for (int term = first; term < std::min(first + batch, count); ++term) {
          point[schedule_.inner] = term * schedule_.spreads[schedule_.inner].threads;
          terms.push_back(term_at(evaluator, point));
        }
        sums_.set(n, accumulator_.add(sums_.get(n), terms));
      }
    }
  }

  const StageFacts& facts_;
  Frame& frame_;
  loop::Builder& builder_;
  const ir::Statement& statement_;
  const Schedule& schedule_;
  const Tile& tile_;
  const Staging& staging_;
  Accumulator accumulator_;
  Evaluator invariants_;
  Site site_;
  Box ranges_;
  Registers sums_;
  Registers totals_;
  /// Since the last total.
  Value chunks_;
  /// The reduced indices, outermost first.
  std::vector<int> loops_;
  std::unordered_set<const ir::Expr*> hoisted_;
};

}  // namespace

void emit_reduction(const StageFacts& facts, const Tile& tile, const Staging& staging,
                    const Finish& finish) {
  Reduction(facts, tile, staging).emit(finish);
}

}  // namespace ricci::plan::gpu
