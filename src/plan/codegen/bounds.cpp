#include "plan/codegen/bounds.hpp"

#include <array>

#include "plan/loop/operators.hpp"
#include "plan/loop/scalar/operations.hpp"

namespace ricci::plan {
namespace {

using ir::Op;

Value divide_down(Value value, std::int64_t divisor) {
  if (divisor == 1) return value;
  return emit_operation(Op::FloorDiv, std::array{value, value.builder->integer(divisor)});
}

/// The greatest if it need only hold somewhere, and else the least.
Value value_over(loop::Builder& builder, const ir::Affine& constraint, const Box& box,
                 Where where) {
  const Range range = range_over(builder, constraint.terms, box);
  return (where == Where::Somewhere ? range.end - 1 : range.begin) +
         builder.parameter(constraint.constant);
}

}  // namespace

Value both(Value a, Value b) {
  if (!a || !b) return a ? a : b;
  return a & b;
}

Range range_over(loop::Builder& builder, const std::vector<ir::Affine::Term>& terms,
                 const Box& box) {
  Range range = {builder.integer(0), builder.integer(1)};
  for (const auto& [index, coefficient] : terms) {
    const Value first = box[index].begin * coefficient;
    const Value last = (box[index].end - 1) * coefficient;
    range = {range.begin + (coefficient > 0 ? first : last),
             range.end + (coefficient > 0 ? last : first)};
  }
  return range;
}

Value holds(loop::Builder& builder, const std::vector<ir::Affine>& constraints, const Box& box,
            Where where) {
  Value all = builder.boolean(true);
  for (const ir::Affine& constraint : constraints)
    all = all & (value_over(builder, constraint, box, where) >= 0);
  return all;
}

Range narrowed(loop::Builder& builder, const std::vector<ir::Affine>& constraints, int index,
               const Box& box, Where where) {
  Range range = box[index];
  for (ir::Affine constraint : constraints) {
    const std::int64_t coefficient = constraint.coefficient(index);
    if (coefficient == 0) continue;
    std::erase_if(constraint.terms, [&](const auto& term) { return term.index == index; });
    // What is wanted is coefficient × index + room >= 0.
    const Value room = value_over(builder, constraint, box, where);
    if (coefficient > 0) {
      range.begin = min(max(range.begin, -divide_down(room, coefficient)), range.end);
    } else {
      range.end = max(min(range.end, divide_down(room, -coefficient) + 1), range.begin);
    }
  }
  return range;
}

Range narrowed(const RaggedRange& bounds, Range range, const Limits& limits) {
  const auto inside = [&](const Bound& bound, bool is_end) {
    const Value limit = convert(limits(bound.limit, is_end), loop::Element::I64);
    return min(max(limit, range.begin - bound.shift), range.end - bound.shift) + bound.shift;
  };
  if (bounds.begin.limit) range.begin = inside(bounds.begin, false);
  if (bounds.end.limit) range.end = inside(bounds.end, true);
  return range;
}

}  // namespace ricci::plan
