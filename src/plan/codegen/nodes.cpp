#include "plan/codegen/nodes.hpp"

#include <bit>
#include <cmath>
#include <vector>

#include "plan/loop/operators.hpp"
#include "plan/loop/scalar/dot.hpp"
#include "plan/loop/scalar/operations.hpp"

namespace ricci::plan {
namespace {

using ir::Edge;
using ir::Op;
using loop::Element;

Value real_argument(Arguments& arguments, const ir::Expr& node, double value, Element type) {
  const std::int64_t bits = type == Element::F64
                                ? std::bit_cast<std::int64_t>(value)
                                : std::bit_cast<std::int32_t>(static_cast<float>(value));
  const Value word = arguments.argument(&node, bits);
  return bitcast(type == Element::F64 ? word : convert(word, Element::I32), type);
}

Value literal(Arguments& arguments, const ir::Expr& node, Element type) {
  loop::Builder& builder = arguments.builder();
  if (node.op == Op::Scalar) return builder.scalar(node.id, type);
  if (const auto* real = std::get_if<double>(&node.value)) {
    return node.op == Op::Constant ? builder.real(*real, {type})
                                   : real_argument(arguments, node, *real, type);
  }
  const auto integer =
      std::visit([](auto value) { return static_cast<std::int64_t>(value); }, node.value);
  if (node.op == Op::Constant) return builder.integer(integer, {type});
  const Value argument = arguments.argument(&node, integer);
  return node.type == DType::Bool ? not_equal(argument, 0) : argument;
}

}  // namespace

IndicesByNode indices_by_node(const ir::Statement& statement) {
  IndicesByNode indices;
  for (const ir::ExprPtr& node : nodes_of(statement)) {
    ir::IndexSet own = node->op == Op::Reduced ? kept_indices(statement) : own_indices(*node);
    for (const ir::ExprPtr& child : children_of(*node)) own |= indices[child.get()];
    indices[node.get()] = own;
  }
  return indices;
}

Value emit_node(Arguments& arguments, const Widths& widths, const ir::Expr& node,
                const Nodes* hasty, const std::function<Value(const ir::ExprPtr&)>& value_of) {
  if (node.op < Op::Cast) return literal(arguments, node, widths.of(node));
  if (node.op == Op::Cast) {
    const ir::ExprPtr& operand = node.operands[0];
    // The host rounds it, so that a kernel of F32 needs no F64.
    if (operand->op == Op::Scalar && operand->type == DType::F64 && node.dtype == DType::F32 &&
        arguments.builder().target().is_gpu()) {
      return literal(arguments, *operand, Element::F32);
    }
    if (operand->op == Op::Cast && operand->dtype == DType::I64 && is_float(node.dtype) &&
        operand->operands[0]->type == node.dtype) {
      return through_i64(value_of(operand->operands[0]));
    }
    return emit_cast(value_of(operand), node.dtype);
  }
  std::vector<Value> operands;
  for (const ir::ExprPtr& operand : node.operands) {
    Value value = value_of(operand);
    // Philox's first rounds are shorter where the compiler sees that a high word is 0.
    if (node.op == Op::Philox && value.element() == Element::I32 &&
        !widths.may_be_negative(*operand))
      value = arguments.builder().convert(loop::Op::ZeroExtend, value, Element::I64);
    const bool is_integer = operand->type == DType::I64;
    operands.push_back(is_integer ? convert(value, widths.of_operands(node)) : value);
  }
  if (node.op == Op::Shr && widths.is_wrapping(node))
    return arguments.builder().apply(loop::Op::ShrUnsigned, operands[0], operands[1]);
  if (node.op == Op::Dot) {
    loop::Builder& builder = arguments.builder();
    const Value zero = convert(builder.integer(0), widths.of(node));
    return add_dot_product(static_cast<Factor>(node.id), operands[0], operands[1], zero,
                           node.zero_wins);
  }
  const Value result = emit_operation(node.op, operands);
  if (!node.zero_wins || (hasty != nullptr && hasty->contains(&node))) return result;
  // A test of one lane would take several instructions to become a mask.
  const Value is_zero = equal(arguments.builder().broadcast(operands[0], result.lanes()), 0);
  return select(is_zero, node.op == Op::Fma ? operands[2] : like(result, 0), result);
}

Value inside_axis(Value position, Value size, Edge edge) {
  if (edge == Edge::Clamp) return max(min(position, size - 1), 0);
  if (edge == Edge::Mod) return emit_operation(Op::Mod, std::array{position, size});
  if (edge != Edge::Reflect) return select(less_unsigned(position, size), position, 0);
  const Value period = max(size * 2 - 2, 1);
  const Value phase = emit_operation(Op::Mod, std::array{position, period});
  return min(phase, period - phase);
}

Value padded(Value loaded, Value inside, Value padding) {
  padding = convert(padding, loaded.element());
  const bool is_zero =
      padding.as_integer() == 0 || (padding.as_real() == 0 && !std::signbit(*padding.as_real()));
  return is_zero ? loaded : select(inside, loaded, padding);
}

}  // namespace ricci::plan
