#include "formula/random/shared.hpp"

#include <fmt/ranges.h>
#include <utility>

#include "formula/random/expressions.hpp"

namespace ricci::test {

void keep_values_exact(Draft& draft) {
  draft.has_full_values = draft.allows_infinity = draft.allows_nan = false;
}

std::vector<std::string> names_of(const Indices& indices) {
  std::vector<std::string> names;
  for (const Index& index : indices) names.push_back(index.name);
  return names;
}

std::string at(const std::string& tensor, const std::vector<std::string>& subscripts) {
  return fmt::format("{}[{}]", tensor, fmt::join(subscripts, ","));
}

int count_between(Draft& draft, int low, int high) {
  return static_cast<int>(draft.dice.between(low, high));
}

Term operand(Draft& draft, const Indices& indices, int percent_odd) {
  const Indices order = draft.dice.percent(50) ? indices : draft.dice.shuffled(indices);
  return read_new(draft, draft.usual_kind(), random_subscripts(draft, order, percent_odd));
}

void emit_last(Draft& draft, Statement statement) {
  if (!statement.filter && draft.dice.percent(18)) {
    statement.filter = ExpressionMaker{draft, statement.indices}.condition(1);
  }
  if (statement.padding.empty() && statement.body.uses.pads && draft.dice.percent(25)) {
    statement.padding = "-1";
  }
  statement.percent_finalised = 30;
  statement.percent_in_place = 40;
  statement.is_last = true;
  emit(draft, std::move(statement));
}

Term pairing(Draft& draft, const Term& a, const Term& b) {
  switch (draft.dice.between(0, 3)) {
    case 0:
      return piecewise("abs({0})", a - b);
    case 1:
      return square(a - b);
    case 2:
      return draft.dice.percent(50) ? a + b : piecewise("min({0}, {1})", a, b);
    default:
      return ExpressionMaker{draft, {}}.function_of(a) * b;
  }
}

}  // namespace ricci::test
