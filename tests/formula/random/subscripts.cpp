#include "formula/random/subscripts.hpp"

#include <algorithm>
#include <cstdlib>

namespace ricci::test {
namespace {

/// Non-affine, but free of data.
Subscript computed(Draft& draft, const Index& index, const Index& other) {
  const std::int64_t divisor = draft.dice.between(2, 5);
  const int base = draft.result.base;
  if (draft.dice.percent(50)) {
    return {fmt::format("({} - {}) // {} + {}", index.name, index.range.first, divisor, base),
            {base, index.range.extent / divisor + 1},
            {index.bit},
            true,
            false};
  }
  const char* operation = draft.dice.pick({"*", "+"});
  return {fmt::format("({} {} {}) % {} + {}", index.name, operation, other.name, divisor, base),
          {base, divisor},
          {index.bit | other.bit},
          true,
          false};
}

Subscript constant_on(Draft& draft, Range axis) {
  const std::int64_t value = draft.dice.between(axis.first, axis.last());
  return {std::to_string(value), axis, {}, false, false};
}

Subscript shifted_onto(Draft& draft, const Index& index, Range axis) {
  const std::int64_t direction = draft.dice.pick({1, 1, -1});
  const Range span = affine({{direction, index}}, 0).axis;
  const std::int64_t room = axis.extent - index.range.extent;
  const std::int64_t shift = axis.first - span.first;
  if (room >= 0 && axis.extent > 0 && draft.dice.percent(room > 0 ? 80 : 40)) {
    return affine({{direction, index}}, shift + draft.dice.between(0, room));
  }
  return wrapped(draft, affine({{direction, index}}, shift + draft.dice.between(-2, 2)), axis);
}

Subscript fitted(Draft& draft, Range axis, const Indices& indices, IndexSet taken,
                 int percent_odd) {
  Dice& dice = draft.dice;
  if (indices.empty()) {
    return axis.extent > 0 ? constant_on(draft, axis) : wrapped(draft, affine({}, 0), axis);
  }
  Indices candidates = dice.shuffled(indices);
  std::ranges::stable_partition(candidates, [&](const Index& x) { return (x.bit & taken) == 0; });
  const auto equal = std::ranges::find(candidates, axis, &Index::range);
  if (equal != candidates.end() && !dice.percent(percent_odd)) return bare(*equal);
  const Index& index = equal != candidates.end() ? *equal : candidates.front();
  if (axis.extent > 0 && dice.percent(25)) {
    return dice.percent(50) ? constant_on(draft, axis) : gathered(draft, {index}, axis);
  }
  return shifted_onto(draft, index, axis);
}

}  // namespace

Subscript bare(const Index& index) { return {index.name, index.range, {index.bit, index.bit}}; }

Subscripts bare(const Indices& indices) {
  Subscripts subscripts;
  for (const Index& index : indices) subscripts.push_back(bare(index));
  return subscripts;
}

Subscript affine(const std::vector<Scaled>& terms, std::int64_t constant) {
  Subscript sum{"", {constant, 1}, {}, terms.size() > 1};
  bool is_empty = false;
  for (const auto& [coefficient, index] : terms) {
    const std::int64_t steps = std::max<std::int64_t>(index.range.extent - 1, 0);
    sum.text += (coefficient == 1 ? "" : std::to_string(coefficient)) + index.name + " + ";
    sum.axis.first += coefficient * (index.range.first + (coefficient < 0 ? steps : 0));
    sum.axis.extent += std::abs(coefficient) * steps;
    sum.uses.indices |= index.bit;
    is_empty = is_empty || index.range.extent == 0;
  }
  sum.text += std::to_string(constant);
  if (is_empty) sum.axis.extent = 0;
  return sum;
}

Subscript wrapped(Draft& draft, Subscript inner, Range axis) {
  const std::string wrapper =
      axis.extent == 0 ? "pad" : draft.dice.pick({"pad", "pad", "pad", "clamp", "mod", "reflect"});
  if (wrapper == "pad" && draft.dice.percent(40)) {
    inner.text += fmt::format(", {}, {}", std::max<std::int64_t>(axis.first - inner.axis.first, 0),
                              std::max<std::int64_t>(inner.axis.last() - axis.last(), 0));
  }
  return {wrapper + "(" + inner.text + ")",
          axis,
          {inner.uses.indices, 0, wrapper == "pad"},
          true,
          false,
          true};
}

Subscript with_edges(Draft& draft, const Subscript& inner) {
  const std::int64_t most = draft.dice.percent(85) ? 3 : inner.axis.extent;
  const std::int64_t before = draft.dice.between(0, most);
  const std::int64_t left = inner.axis.extent - before - draft.dice.between(0, most);
  return wrapped(draft, inner, {inner.axis.first + before, std::max<std::int64_t>(left, 1)});
}

Subscript gathered(Draft& draft, const Indices& indices, Range axis) {
  DType dtype = draft.dice.pick({DType::I64, DType::I32});
  if (axis.first >= 0 && axis.last() < 127 && draft.dice.percent(40)) {
    dtype = draft.random_dtype(Kind::Integer);
  }
  Variable& table = draft.add_input(dtype, axes_of(bare(indices)));
  table.fill = Fill::Subscripts;
  table.subscripts = axis;
  const Term lookup = read(table, bare(indices));
  return {lookup.text, axis, lookup.uses, true, false};
}

Subscript random_subscript(Draft& draft, const Index& index, const Indices& others) {
  Dice& dice = draft.dice;
  const Index other = dice.pick(others);
  std::vector<Scaled> terms = {{dice.pick({1, 1, 1, 2, 3, -1, -2}), index}};
  if (other.bit != index.bit && dice.percent(35)) terms.push_back({dice.pick({1, 2, -1}), other});
  Subscript sum = affine(terms, dice.between(-2, 3));
  const Range bins{draft.result.base, dice.pick({1, 3, 10, 40, 300})};
  switch (dice.between(0, 9)) {
    case 0:
      return computed(draft, index, other);
    case 1:
      return gathered(draft, terms.size() > 1 ? Indices{index, other} : Indices{index}, bins);
    case 2: {
      Subscript start = gathered(draft, {other}, bins);
      start.text += " + " + index.name;
      start.axis = {bins.first + index.range.first, bins.extent + index.range.extent};
      start.uses.indices |= index.bit;
      return dice.percent(30) ? with_edges(draft, start) : start;
    }
    case 3:
    case 4:
    case 5:
      return with_edges(draft, sum);
    default:
      return sum;
  }
}

Subscripts random_subscripts(Draft& draft, const Indices& indices, int percent_odd) {
  Dice& dice = draft.dice;
  Subscripts subscripts;
  // Each odd subscript may be many times as long as its index, so there are two at most.
  int odd_left = 2;
  for (const Index& index : indices) {
    const bool odd = dice.percent(percent_odd) && odd_left-- > 0;
    subscripts.push_back(odd ? random_subscript(draft, index, indices) : bare(index));
  }
  if (!dice.percent(percent_odd / 2)) return subscripts;
  const bool diagonal = !indices.empty() && indices[0].range.extent < 20 && dice.percent(50);
  subscripts.push_back(diagonal ? bare(indices[0]) : affine({}, dice.between(0, 2)));
  return dice.shuffled(subscripts);
}

Subscripts fitted(Draft& draft, const Variable& variable, const Indices& indices, int percent_odd) {
  Subscripts subscripts;
  IndexSet taken = 0;
  for (const Range& axis : variable.axes) {
    subscripts.push_back(fitted(draft, axis, indices, taken, percent_odd));
    taken |= subscripts.back().uses.indices;
  }
  return subscripts;
}

std::vector<Range> axes_of(const Subscripts& subscripts) {
  std::vector<Range> axes;
  for (const Subscript& subscript : subscripts) axes.push_back(subscript.axis);
  return axes;
}

Term read(const Variable& variable, const Subscripts& subscripts) {
  Term term{"", variable.values};
  for (const Subscript& subscript : subscripts) {
    term.text += (term.text.empty() ? "" : ", ") + subscript.text;
    term.uses = term.uses | subscript.uses;
  }
  term.text = variable.name + (subscripts.empty() ? "" : "[" + term.text + "]");
  // A pad value is -1 or lower, so it never counts as an error.
  if (variable.inexact) term.error = fmt::format("max(e_{}, 0)", term.text);
  term.values.bound = std::max(term.values.bound, 1.0);
  return term;
}

Term read_new(Draft& draft, Kind kind, const Subscripts& subscripts) {
  Variable& input = draft.add_input(draft.random_dtype(kind), axes_of(subscripts));
  if (draft.dice.percent(30)) draft.pool.push_back(&input);
  return read(input, subscripts);
}

}  // namespace ricci::test
