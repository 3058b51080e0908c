#include "plan/emit/bounds.hpp"

#include <array>

#include "plan/emit/memory.hpp"
#include "plan/loop/operators.hpp"
#include "plan/scalar/operations.hpp"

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

Value is_interior(const StageFacts& facts, const Box& box) {
  Frame& frame = facts.frame;
  const ir::Statement& statement = facts.stage.statement;
  Value inside;
  const auto require_inside = [&](const ir::Access& access) {
    const Dims& shape = frame.nest().tensors[access.tensor].layout.shape;
    for (std::size_t axis = 0; axis < access.subscripts.size(); ++axis) {
      const auto& [affine, general, edge] = access.subscripts[axis];
      if (general || edge == ir::Edge::None || facts.keeps_inside(affine, shape[axis])) continue;
      const Range range = range_over(frame.builder(), affine.terms, box);
      const Value shift = frame.number(affine.constant);
      inside = both(
          inside, (range.begin + shift >= 0) & (range.end - 1 + shift < frame.number(shape[axis])));
    }
  };
  require_inside(statement.target);
  std::vector<ir::ExprPtr> roots = {statement.body, statement.filter};
  for (const ir::Subscript& subscript : statement.target.subscripts)
    roots.push_back(subscript.general);
  for (const ir::ExprPtr& node : ir::nodes_of(roots)) {
    if (node->op == Op::Read) require_inside(node->access);
  }
  if (!inside) return inside;
  return inside & holds(frame.builder(), facts.inexact, box, Where::Throughout);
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

}  // namespace ricci::plan
