#include "formula/random/expressions.hpp"

#include <algorithm>
#include <cmath>

#include "formula/random/subscripts.hpp"

namespace ricci::test {
namespace {

Term value_of(const Index& index) {
  const auto bound = static_cast<double>(std::abs(index.range.first) + index.range.extent);
  return {index.name, {Kind::Integer, DType::Bool, bound + 1}, {index.bit}};
}

const char* random_comparison(Dice& dice) {
  return dice.pick({"{0} < {1}", "{0} <= {1}", "{0} > {1}", "{0} >= {1}", "{0} != {1}",
                    "{0} == {1}", "{0} <= {1}", "{0} > {1}", "{0} != {1}"});
}

const char* random_smooth_function(Dice& dice) {
  return dice.pick({"tanh({0})",
                    "sigmoid({0})",
                    "sin({0})",
                    "cos({0})",
                    "atan({0})",
                    "erf({0})",
                    "erfc({0})",
                    "softplus({0})",
                    "gelu({0})",
                    "silu({0})",
                    "asinh({0})",
                    "exp(-abs({0}))",
                    "exp2(-abs({0}))",
                    "expm1(-abs({0}))",
                    "log1p(abs({0}))",
                    "log(1 + abs({0}))",
                    "log2(1 + abs({0}))",
                    "sqrt(1 + abs({0}))",
                    "rsqrt(1 + abs({0}))",
                    "cbrt(1 + abs({0}))",
                    "erfcx(abs({0}))",
                    "hypot({0}, 1)",
                    "atan2({0}, 2)",
                    "(1 + abs({0}))^0.7",
                    "1 / (1 + abs({0}))",
                    "{0} / 3"});
}

}  // namespace

Term ExpressionMaker::leaf(Kind kind) const {
  Dice& dice = draft.dice;
  if (!draft.pool.empty() && dice.percent(percent_reused)) {
    const Variable& variable = *dice.pick(draft.pool);
    if (variable.values.kind <= kind) {
      return read(variable, fitted(draft, variable, indices, percent_odd));
    }
  }
  if (kind == Kind::Bool || dice.percent(78)) {
    const Kind own = dice.percent(90) ? kind : std::min(kind, draft.usual_kind());
    const Indices used = dice.percent(30) ? indices : dice.some(indices, 65);
    return read_new(draft, own, random_subscripts(draft, used, percent_odd));
  }
  if (!indices.empty() && dice.percent(35)) return value_of(dice.pick(indices));
  if (dice.percent(35)) return draft.add_scalar(kind);
  if (kind == Kind::Float) return literal(dice.pick({0.5, -1.5, 2.0, 0.25, 1.0, 0.0, 0.1}), kind);
  return literal(dice.pick({0, 1, 2, 3, -1, -7, 200, 70000}), kind);
}

Term ExpressionMaker::function_of(const Term& term) const {
  Dice& dice = draft.dice;
  if (term.values.kind == Kind::Float && dice.percent(50)) {
    return smooth(random_smooth_function(dice), term);
  }
  if (dice.percent(25)) return square(term);
  return piecewise(dice.pick({"abs({0})", "-{0}", "relu({0})", "min({0}, 1)"}), term);
}

Term ExpressionMaker::integer_operation(int depth) const {
  Dice& dice = draft.dice;
  const Term a = any(Kind::Integer, depth);
  const Term b = dice.percent(50) ? any(Kind::Integer, depth)
                                  : literal(dice.pick({2, 3, 8, -3, 1, 33, 63, 64}), Kind::Integer);
  Values values = (a + b).values;
  values.bound = std::min(2 * values.bound, kHuge);
  if (dice.percent(75)) {
    return stepped(dice.pick({"{0} // {1}", "{0} % {1}", "shr({0}, {1})", "bitand(+{0}, {1})",
                              "bitor(+{0}, {1})", "bitxor(+{0}, {1})"}),
                   a, b, values);
  }
  values.bound = kHuge;
  return stepped(dice.pick({"shl({0}, {1})", "{0}^3 - {1}", "pow({0}, {1} % 5)"}), a, b, values);
}

Term ExpressionMaker::step(Kind kind, int depth) const {
  Dice& dice = draft.dice;
  if (kind == Kind::Integer && dice.percent(65)) return integer_operation(depth);
  const Term a = exact(draft.usual_kind(), depth);
  if (kind == Kind::Integer || a.values.kind != Kind::Float || dice.percent(40)) {
    return cast(a, draft.random_dtype(kind));
  }
  Values values = a.values;
  values.bound = 2 * values.bound + 2;
  values.grain = std::max(values.grain, 2);
  const char* pattern = dice.pick({"floor({0})", "ceil({0})", "round({0})", "trunc({0})",
                                   "sign({0})", "{0} // 0.75", "{0} % -1.25"});
  return stepped(pattern, a, a, values);
}

Term ExpressionMaker::any(Kind kind, int depth) const {
  Dice& dice = draft.dice;
  if (depth == 0 || dice.percent(12)) return leaf(kind);
  if (kind == Kind::Bool) return condition(depth);
  if (dice.percent(kind == Kind::Integer ? 25 : 10)) return step(kind, depth - 1);
  const Term a = any(kind, depth - 1);
  if (dice.percent(22)) return function_of(a);
  const Term b = any(dice.percent(8) ? Kind::Bool : kind, depth - 1);
  switch (dice.between(0, 11)) {
    case 0:
      return choice(condition(depth - 1), a, b);
    case 1:
      return piecewise(dice.pick({"max({0}, {1})", "min({0}, {1})"}), a, b);
    case 2:
      if (kind != Kind::Float) return a - b;
      return quotient(tamed(a), piecewise("abs({0})", tamed(b)) + literal(1, kind),
                      tamed(a).values.bound);
    case 3:
    case 4:
      return a - b;
    case 5:
    case 6:
    case 7:
      return a + b;
    default:
      return a * b;
  }
}

Term ExpressionMaker::exact(Kind kind, int depth) const {
  for (;; depth = std::max(depth - 1, 0)) {
    Term term = any(kind, depth);
    if (term.is_exact()) return term;
  }
}

Term ExpressionMaker::condition(int depth) const {
  Dice& dice = draft.dice;
  if (depth > 0 && dice.percent(25)) {
    const Term a = condition(depth - 1);
    const Term b = condition(depth - 1);
    return comparison(dice.pick({"{0} && {1}", "{0} && {1}", "{0} || {1}", "!{0} && {1}"}), a, b);
  }
  if (!indices.empty() && dice.percent(55)) {
    const Indices order = dice.shuffled(indices);
    Term left = value_of(order.front());
    if (dice.percent(25)) left = left * literal(dice.pick({2, -1, 3}), Kind::Integer);
    const std::int64_t offset = dice.percent(50) ? dice.between(-2, 2)  //
                                                 : dice.between(0, order.front().range.extent);
    Term right = literal(static_cast<double>(offset), Kind::Integer);
    if (order.size() > 1 && dice.percent(75)) right = value_of(order.back()) + right;
    return comparison(random_comparison(dice), left, right);
  }
  if (dice.percent(30)) return leaf(Kind::Bool);
  const Term a = exact(draft.usual_kind(), std::max(depth - 1, 0));
  if (dice.percent(10)) return comparison(dice.pick({"!isnan({0})", "isfinite({0})"}), a, a);
  const Term b = exact(draft.usual_kind(), 0);
  return comparison(random_comparison(dice), a, b);
}

Term ExpressionMaker::completed(const Term& term) const {
  Indices missing = indices;
  std::erase_if(missing, [&](const Index& index) { return (term.uses.indices & index.bit) != 0; });
  if (missing.empty()) return term;
  const Term rest =
      read_new(draft, term.values.kind, random_subscripts(draft, missing, percent_odd));
  if (term.values.kind == Kind::Bool) return comparison("{0} != {1}", term, rest);
  return draft.dice.percent(50) ? term + rest : term * rest;
}

}  // namespace ricci::test
