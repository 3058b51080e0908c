#include "plan/cpu/emit/reduce_loops.hpp"

#include <algorithm>
#include <functional>
#include <unordered_set>
#include <utility>

#include "plan/codegen/bounds.hpp"
#include "plan/cpu/emit/prefetch.hpp"
#include "plan/cpu/emit/ragged_loops.hpp"
#include "plan/cpu/workload.hpp"
#include "plan/loop/operators.hpp"
#include "plan/passes/edit.hpp"

namespace ricci::plan {
namespace {

using loop::Element;

/// A batch of terms for one element: those from `point.inner` on.
struct Step {
  Point point;
  int terms = 1;
  int accumulator = 0;
};

/// Whether a loop tests edges and constraints. Such a loop is seldom run, and so is not unrolled.
enum class Checks : bool { No, Yes };

/// A whole tile is reduced in haste, and a single element with care.
enum class Extent : bool { Tile, FirstElement };

Value in_any_lane(Value condition) {
  return condition.lanes() == 1 ? condition : condition.builder->apply(loop::Op::Any, condition);
}

State converted(State state, Element element) {
  return {convert(state.value, element), state.extra ? convert(state.extra, element) : Value{}};
}

class ReduceLoops {
 public:
  ReduceLoops(const StageFacts& facts, const Site& site, Extent extent)
      : facts_(facts),
        builder_(facts.frame.builder()),
        statement_(facts.stage.statement),
        tile_(facts.stage.tile),
        extent_(extent),
        elements_(extent == Extent::Tile ? elements_of(tile_) : std::vector<Point>(1)),
        chains_(extent == Extent::Tile ? tile_.chains : 1),
        accumulator_(accumulator_of(facts)),
        invariants_(facts, site) {}

  std::vector<State> emit(const Box& box) {
    const int count = static_cast<int>(elements_.size());
    const State identity = accumulator_.identity(tile_.lanes);
    for (int n = 0; n < count * chains_; ++n) {
      variables_.push_back({builder_.variable(identity.value),
                            identity.extra ? builder_.variable(identity.extra) : Value{}});
    }
    if (builder_.target().has_fma) {
      // An argument, or LLVM would make an addition of it again.
      const auto one = [&](Element type) { return convert(builder_.parameter(1), type); };
      if (adds_on_multipliers(statement_)) one_ = one(facts_.widths.accumulator());
      if (const ir::Expr* sum = sum_for_multipliers(statement_))
        multiplied_ = {sum, one(facts_.widths.of(*sum))};
    }
    hoist(statement_.body);
    hoist(statement_.filter);
    const bool sums =
        statement_.reducer == ir::Reducer::Sum || statement_.reducer == ir::Reducer::LogSumExp;
    if (facts_.stage.sparse != 0 && sums && !statement_.has_fixed_order &&
        facts_.widths.accumulator() == Element::F32) {
      has_aside_ = builder_.variable(builder_.boolean(false));
      aside_ = facts_.frame.reserve(2 * std::ssize(variables_) * tile_.lanes, Element::F64);
    }

    builder_.branch(
        both(holds(builder_, facts_.guard_constraints, box, Where::Somewhere), may_be_needed()),
        [&] { reduce(box); });
    if (has_aside_) {
      builder_.branch(builder_.get(has_aside_), [&] {
        for (int n = 0; n < std::ssize(variables_); ++n)
          set(n, converted(with_aside(n), Element::F32));
      });
    }

    std::vector<State> states;
    for (int element = 0; element < count; ++element) {
      State state = get(element);
      for (int chain = 1; chain < chains_; ++chain) {
        state = accumulator_.merge(state, get(chain * count + element));
      }
      states.push_back(tile_.lanes_reduce ? accumulator_.merge_lanes(state) : state);
    }
    return states;
  }

 private:
  State get(int number) {
    const auto& [value, extra] = variables_[number];
    return {builder_.get(value), extra ? builder_.get(extra) : Value{}};
  }

  void set(int number, State state) {
    builder_.set(variables_[number].value, state.value);
    if (state.extra) builder_.set(variables_[number].extra, state.extra);
  }

  /// Whether those of the guard's conditions that depend on data hold for some element of the tile.
  /// Absent if it has none.
  Value may_be_needed() {
    if (facts_.guard_conditions.empty()) return {};
    Value somewhere;
    for (const Point point : elements_) {
      Value passes;
      for (const ir::ExprPtr& condition : facts_.guard_conditions)
        passes = both(passes, invariants_.at(condition, point));
      somewhere = somewhere ? somewhere | passes : passes;
    }
    return in_any_lane(somewhere);
  }

  /// Computes ahead of the loops what they would compute again each round.
  void hoist(const ir::ExprPtr& expr) {
    if (!expr || !hoisted_.insert(expr.get()).second) return;
    if ((facts_.indices.at(expr.get()) & reduced_indices(statement_)) == 0) {
      for (const Point point : elements_) invariants_.at(expr, point);
      return;
    }
    for (const ir::ExprPtr& child : children_of(*expr)) hoist(child);
  }

  void reduce(const Box& box) {
    Site site = invariants_.site();
    const auto run = [&](Checks checks) {
      site.is_interior = checks == Checks::No;
      outer_loops(site, box, 0, [&](const Site& at, const Box& line) {
        inner_loops(at, line[tile_.inner.index], checks);
      });
    };
    if (extent_ == Extent::FirstElement) return run(Checks::Yes);
    site.hasty = &facts_.hasty;
    const Value inside = is_interior(facts_, box);
    if (!inside) {
      return outer_loops(site, box, 0, [&](const Site& at, const Box& line) {
        facts_.inexact.empty() ? inner_loops(at, line[tile_.inner.index], Checks::No)
                               : loops_with_fringes(at, line);
      });
    }
    builder_.branch(inside, [&] { run(Checks::No); }, [&] { run(Checks::Yes); });
  }

  /// Calls `body` with the innermost loop's range, narrowed.
  void outer_loops(Site site, Box box, std::size_t depth,
                   const std::function<void(const Site&, const Box&)>& body) {
    const int index = facts_.stage.reduced[depth];
    box[index] = narrowed(builder_, facts_.constraints, index, box);
    for (const RaggedRange& ragged : facts_.ragged) {
      if (ragged.index != index) continue;
      Evaluator evaluator(facts_, site, &invariants_);
      box[index] = narrowed(ragged, box[index], evaluator, elements_);
    }
    in_stretches(index, box[index], [&](Range range) {
      box[index] = range;
      if (index == tile_.inner.index) return body(site, box);
      builder_.loop(range.begin, range.end, builder_.integer(1), [&](Value position) {
        site.positions[index] = position;
        box[index] = {position, position + 1};
        outer_loops(site, box, depth + 1, body);
      });
    });
  }

  /// No slices bound the terms of a sparse range, so a long sum is set aside now and then.
  void in_stretches(int index, Range range, const std::function<void(Range)>& body) {
    if (!has_aside_ || !ir::contains(facts_.stage.sparse, index)) return body(range);
    const std::int64_t length = 256 * (index == tile_.inner.index ? tile_.inner.span() : 1);
    builder_.loop(range.begin, range.end, builder_.integer(length), [&](Value start) {
      body({start, min(start + length, range.end)});
      builder_.branch(start + length < range.end, [&] {
        for (int n = 0; n < std::ssize(variables_); ++n) {
          const auto [value, extra] = with_aside(n);
          builder_.store(loop::kScratch, place_aside(n, 0), value);
          if (extra) builder_.store(loop::kScratch, place_aside(n, 1), extra);
          set(n, accumulator_.identity(tile_.lanes));
        }
        builder_.set(has_aside_, builder_.boolean(true));
      });
    });
  }

  Value place_aside(int number, int word) const {
    return aside_ + (2 * number + word) * tile_.lanes;
  }

  /// The state in F64, with what has been set aside.
  State with_aside(int number) {
    const State now = get(number);
    const State none = accumulator_.identity(tile_.lanes);
    const auto word = [&](int which, Value otherwise) {
      if (!otherwise) return otherwise;
      const Value saved =
          builder_.load(loop::kScratch, {Element::F64, tile_.lanes}, place_aside(number, which));
      return select(builder_.get(has_aside_), saved, convert(otherwise, Element::F64));
    };
    return accumulator_.merge({word(0, none.value), word(1, none.extra)},
                              converted(now, Element::F64));
  }

  /// Only the terms at which the filter cuts through the tile are masked.
  void loops_with_fringes(const Site& site, const Box& box) {
    const int index = tile_.inner.index;
    const Range all = box[index];
    std::vector<ir::Affine> fixed = facts_.inexact;
    std::erase_if(fixed, [&](const ir::Affine& each) { return each.coefficient(index) != 0; });
    const auto has_sign = [&](int sign) {
      return std::ranges::any_of(facts_.inexact, [&](const ir::Affine& each) {
        return each.coefficient(index) * sign > 0;
      });
    };
    Range middle = narrowed(builder_, facts_.inexact, index, box, Where::Throughout);
    middle.end = select(holds(builder_, fixed, box, Where::Throughout), middle.end, middle.begin);
    if (has_sign(1)) inner_loops(site, {all.begin, middle.begin}, Checks::Yes);
    inner_loops(site, middle, Checks::No);
    if (has_sign(-1) || !fixed.empty()) inner_loops(site, {middle.end, all.end}, Checks::Yes);
  }

  void inner_loops(Site site, Range range, Checks checks) {
    checks_ = checks;
    const Unroll& inner = tile_.inner;
    Value& position = site.positions[inner.index];
    const auto length = (range.end - range.begin).as_integer();
    Value rest = range.begin;
    if (checks == Checks::No) {
      rest = length ? range.begin + *length / inner.span() * inner.span()
                    : range.end - (range.end - range.begin) % inner.span();
      const std::int64_t phases = tile_.lanes_reduce ? 1 : inner.spacing;
      builder_.loop(range.begin, rest, builder_.integer(inner.span()), [&](Value start) {
        builder_.loop(start, start + phases, builder_.integer(1), [&](Value at) {
          position = at;
          emit_prefetches(facts_, site);
          round(site, inner.copies);
        });
      });
    }
    builder_.loop(rest, range.end, builder_.integer(tile_.lanes_reduce ? tile_.lanes : 1),
                  [&](Value at) {
                    position = at;
                    if (tile_.lanes_reduce) {
                      const Value left = convert(min(range.end - at, tile_.lanes), Element::I32);
                      site.mask = builder_.iota({Element::I32, tile_.lanes}) < left;
                    }
                    round(site, 1);
                  });
  }

  std::vector<Step> steps_of(int copies) const {
    std::vector<Step> steps;
    for (int first = 0; first < copies; first += tile_.batch) {
      const int chain = first / tile_.batch % tile_.chains;
      for (int element = 0; element < std::ssize(elements_); ++element) {
        steps.push_back({{elements_[element].column, elements_[element].row, first},
                         std::min(tile_.batch, copies - first),
                         chain * tile_.elements() + element});
      }
    }
    if (tile_.window.terms.empty()) return steps;
    // Steps that share a load come together, so that it needs its register only briefly.
    const auto pull = [&](const Unroll& unroll) {
      return static_cast<double>(tile_.window.coefficient(unroll.index)) * unroll.spacing;
    };
    std::ranges::stable_sort(steps, {}, [&](const Step& step) {
      const auto [column, row, inner, choice] = step.point;
      return inner + (column * pull(tile_.column) + row * pull(tile_.row)) / pull(tile_.inner);
    });
    return steps;
  }

  Term term_at(Evaluator& evaluator, Point point) const {
    Term term;
    if (takes_factors(statement_, evaluator.site().hasty)) {
      term.value = evaluator.at(statement_.body->operands[0], point);
      term.factor = evaluator.at(statement_.body->operands[1], point);
      if (statement_.body->op == ir::Op::Dot) term.words = static_cast<Factor>(statement_.body->id);
    } else {
      term.value = evaluator.at(statement_.body, point);
      term.factor = one_;
    }
    if (checks_ == Checks::No || facts_.inexact.empty()) {
      for (const ir::ExprPtr& condition : facts_.conditions)
        term.mask = both(term.mask, evaluator.at(condition, point));
    } else {
      term.mask = evaluator.at(statement_.filter, point);
    }
    if (tile_.lanes_reduce) term.mask = both(term.mask, evaluator.site().mask);
    if (ir::finds_position(statement_.reducer)) {
      term.position = evaluator.index_at(tile_.inner.index, point, facts_.widths.position());
    }
    return term;
  }

  void round(const Site& site, int copies) {
    Evaluator evaluator(facts_, site, &invariants_);
    evaluator.multiply(multiplied_);
    for (const Step& step : steps_of(copies)) {
      std::vector<Term> terms;
      for (Point point = step.point; point.inner < step.point.inner + step.terms; ++point.inner) {
        terms.push_back(term_at(evaluator, point));
      }
      set(step.accumulator, accumulator_.add(get(step.accumulator), terms));
    }
  }

  const StageFacts& facts_;
  loop::Builder& builder_;
  const ir::Statement& statement_;
  const Tile& tile_;
  Extent extent_;
  std::vector<Point> elements_;
  int chains_;
  Accumulator accumulator_;
  Evaluator invariants_;
  Value one_;
  MultipliedSum multiplied_;
  /// A variable, and an offset into scratch memory. Absent where nothing is set aside.
  Value has_aside_;
  Value aside_;
  /// Of the loop that is being written.
  Checks checks_ = Checks::No;
  std::unordered_set<const ir::Expr*> hoisted_;
  std::vector<State> variables_;
};

/// Infinities of both signs count too, which only costs time.
Value has_nan(std::vector<State> states) {
  for (std::size_t count = states.size(); count > 1; count = (count + 1) / 2) {
    for (std::size_t n = 0; n < count / 2; ++n)
      states[n].value = states[n].value + states[count - 1 - n].value;
  }
  return in_any_lane(is_nan(states[0].value));
}

/// It is seldom run, and so takes the elements in a loop, through scratch memory.
void reduce_with_care(const StageFacts& facts, const Site& site, const Box& box,
                      const std::vector<Value>& sums) {
  loop::Builder& builder = facts.frame.builder();
  const Tile& tile = facts.stage.tile;
  const loop::Type type = builder.get(sums[0]).type();
  const Value parked =
      facts.frame.reserve(std::int64_t{tile.elements()} * type.lanes, type.element);
  builder.loop(
      builder.integer(0), builder.integer(tile.elements()), builder.integer(1), [&](Value n) {
        Site own = site;
        own.has_all_rows = false;
        for (const auto& [unroll, copy] :
             {std::pair{tile.column, n % tile.column.copies}, {tile.row, n / tile.column.copies}}) {
          if (unroll.index >= 0)
            own.positions[unroll.index] = site.positions[unroll.index] + copy * unroll.spacing;
        }
        builder.store(loop::kScratch, parked + n * type.lanes,
                      ReduceLoops(facts, own, Extent::FirstElement).emit(box)[0].value);
      });
  for (int n = 0; n < tile.elements(); ++n)
    builder.set(sums[n], builder.load(loop::kScratch, type, parked + n * type.lanes));
}

}  // namespace

std::vector<Point> elements_of(const Tile& tile) {
  std::vector<Point> points;
  const int choices = tile.elements() / (tile.row.copies * tile.column.copies);
  for (int row = 0; row < tile.row.copies; ++row) {
    for (int n = 0; n < tile.column.copies * choices; ++n)
      points.push_back({.column = n / choices, .row = row, .choice = n % choices});
  }
  return points;
}

Accumulator accumulator_of(const StageFacts& facts) {
  return {facts.frame.builder(), facts.stage.statement.reducer, facts.widths.accumulator(),
          facts.widths.position(), facts.stage.statement.drops_nan};
}

std::vector<State> emit_reduction(const StageFacts& facts, const Site& site, const Box& box) {
  std::vector<State> states = ReduceLoops(facts, site, Extent::Tile).emit(box);
  if (facts.hasty.empty()) return states;
  loop::Builder& builder = facts.frame.builder();
  std::vector<Value> sums;
  for (const State& state : states) sums.push_back(builder.variable(state.value));
  builder.branch(has_nan(states), [&] { reduce_with_care(facts, site, box, sums); });
  for (std::size_t n = 0; n < sums.size(); ++n) states[n].value = builder.get(sums[n]);
  return states;
}

}  // namespace ricci::plan
