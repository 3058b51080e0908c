#include "plan/codegen/accumulator.hpp"

#include <array>
#include <limits>
#include <vector>

#include "ir/rewrite/walk.hpp"
#include "plan/loop/operators.hpp"
#include "plan/loop/scalar/arithmetic.hpp"
#include "plan/loop/scalar/dot.hpp"
#include "plan/loop/scalar/floats.hpp"
#include "plan/loop/scalar/operations.hpp"

namespace ricci::plan {
namespace {

using ir::Reducer;
using loop::Element;

double greatest_finite(Element element) {
  return element == Element::F32 ? std::numeric_limits<float>::max()
                                 : std::numeric_limits<double>::max();
}

Value exp(Value x) { return emit_operation(ir::Op::Exp, std::array{x}); }

Value half_of(Value value, int which) {
  if (!value) return value;
  std::vector<int> pattern(value.lanes() / 2);
  for (int lane = 0; lane < std::ssize(pattern); ++lane)
    pattern[lane] = which * value.lanes() / 2 + lane;
  return value.builder->shuffle(value, {}, pattern);
}

}  // namespace

bool Accumulator::seeks_greatest() const {
  return reducer_ == Reducer::Max || reducer_ == Reducer::ArgMax || reducer_ == Reducer::LogSumExp;
}

/// The term that changes nothing.
Value Accumulator::neutral(int lanes) const {
  const loop::Type type = {value_, lanes};
  const auto number = [&](int value) {
    return is_float(value_) ? builder_.real(value, type) : builder_.integer(value, type);
  };
  if (reducer_ == Reducer::Sum || reducer_ == Reducer::Any) return number(0);
  if (reducer_ == Reducer::Product || reducer_ == Reducer::All) return number(1);
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (is_float(value_)) return builder_.real(seeks_greatest() ? -kInfinity : kInfinity, type);
  const std::int64_t greatest = std::numeric_limits<std::int64_t>::max() >> (64 - bits_of(value_));
  return builder_.integer(seeks_greatest() ? ~greatest : greatest, type);
}

State Accumulator::identity(int lanes) const {
  if (reducer_ == Reducer::LogSumExp) {
    // A finite maximum keeps inf - inf out of the exponents.
    return {builder_.real(-greatest_finite(value_), {value_, lanes}),
            builder_.real(0, {value_, lanes})};
  }
  return {neutral(lanes),
          ir::finds_position(reducer_) ? builder_.integer(0, {position_, lanes}) : Value{}};
}

/// The comparisons keep a NaN in `total` and drop one in a term, so one test looks at both terms.
Value Accumulator::extreme(Value total, Value a, Value b) const {
  if (scalar::has_extremes(total)) {
    const auto better = seeks_greatest() ? scalar::maximum : scalar::minimum;
    return a.id == b.id ? better(total, a) : better(better(total, a), b);
  }
  const loop::Op op = seeks_greatest() ? loop::Op::Max : loop::Op::Min;
  const Value best = builder_.apply(op, a, total);
  const Value result = a.id == b.id ? best : builder_.apply(op, b, best);
  if (!is_float(value_) || drops_nan_) return result;
  // A float of all ones is a NaN.
  const Value bits =
      bitcast(result, result.element() == Element::F32 ? Element::I32 : Element::I64);
  return bitcast(select(unordered(a, b), -1, bits), result.element());
}

Value Accumulator::combine(Value total, Value term) const {
  if (reducer_ == Reducer::Sum) return total + term;
  if (reducer_ == Reducer::Product) return total * term;
  if (reducer_ == Reducer::All) return total & term;
  return reducer_ == Reducer::Any ? total | term : extreme(total, term, term);
}

Value Accumulator::beats(Value challenger, Value holder) const {
  if (!is_float(value_)) return seeks_greatest() ? challenger > holder : challenger < holder;
  return ~(seeks_greatest() ? challenger <= holder : challenger >= holder) & ~is_nan(holder);
}

State Accumulator::add_exponentials(State state, std::span<const Value> values) const {
  Value greatest = state.value;
  for (const Value value : values) greatest = max(value, greatest);
  greatest = min(greatest, greatest_finite(value_));
  Value sum = exp(values[0] - greatest);
  for (const Value value : values.subspan(1)) sum = sum + exp(value - greatest);
  return {greatest, sum + state.extra * exp(state.value - greatest)};
}

State Accumulator::add(State state, std::span<const Term> terms) const {
  std::vector<Value> values;
  for (const auto& [raw, factor, mask, position, words] : terms) {
    const Value value = words ? raw : convert(raw, value_);
    if (factor) {
      const Value sum = words ? add_dot_product(*words, value, factor, state.value)
                              : scalar::mul_add(value, factor, state.value);
      state.value = mask ? select(mask, sum, state.value) : sum;
    } else if (position) {
      const Value wins = mask ? beats(value, state.value) & mask : beats(value, state.value);
      state = {select(wins, value, state.value), select(wins, position, state.extra)};
    } else {
      values.push_back(mask ? select(mask, value, neutral(1)) : value);
    }
  }
  if (reducer_ == Reducer::LogSumExp) return add_exponentials(state, values);
  if (values.size() == 2 && (reducer_ == Reducer::Max || reducer_ == Reducer::Min)) {
    return {extreme(state.value, values[0], values[1])};
  }
  for (const Value value : values) state.value = combine(state.value, value);
  return state;
}

State Accumulator::merge(State a, State b) const {
  if (reducer_ == Reducer::LogSumExp) {
    const Value greatest = max(a.value, b.value);
    // One of the two factors is 1.
    const Value factor = exp(min(a.value, b.value) - greatest);
    const Value a_leads = a.value > b.value;
    return {greatest,
            select(a_leads, a.extra, b.extra) + select(a_leads, b.extra, a.extra) * factor};
  }
  if (!ir::finds_position(reducer_)) return {combine(a.value, b.value)};
  const Value b_wins = beats(b.value, a.value) | (~beats(a.value, b.value) & (b.extra < a.extra));
  return {select(b_wins, b.value, a.value), select(b_wins, b.extra, a.extra)};
}

State Accumulator::merge_lanes(State state) const {
  if (reducer_ == Reducer::LogSumExp && state.value.lanes() > 1) {
    // All lanes move to the common maximum at once, which takes one exponential.
    Value greatest = state.value;
    while (greatest.lanes() > 1) greatest = max(half_of(greatest, 0), half_of(greatest, 1));
    Value sum = state.extra * exp(state.value - greatest);
    while (sum.lanes() > 1) sum = half_of(sum, 0) + half_of(sum, 1);
    return {greatest, sum};
  }
  while (state.value.lanes() > 1) {
    state = merge({half_of(state.value, 0), half_of(state.extra, 0)},
                  {half_of(state.value, 1), half_of(state.extra, 1)});
  }
  return state;
}

Value Accumulator::result(State state) const {
  if (ir::finds_position(reducer_)) return state.extra;
  if (reducer_ != Reducer::LogSumExp) return convert(state.value, value_);
  const Value logarithm = emit_operation(ir::Op::Log, std::array{convert(state.extra, value_)});
  return convert(state.value, value_) + logarithm;
}

}  // namespace ricci::plan
