#include "ir/binder/fold.hpp"

#include <algorithm>
#include <utility>

#include "core/number.hpp"
#include "ir/integer.hpp"

namespace ricci::ir::binder {
namespace {

bool is_constant(const ExprPtr& expr) { return expr->op == Op::Constant; }

std::int64_t evaluate(Op op, const std::vector<ExprPtr>& operands, OnOverflow overflow) {
  const std::int64_t a = *integer_in(*operands.front());
  const std::int64_t b = *integer_in(*operands.back());
  // clang-format off
  switch (op) {
    case Op::Select: return a != 0 ? *integer_in(*operands[1]) : b;
    case Op::Not: return 1 - a;
    case Op::And: return a & b;
    case Op::Or: return a | b;
    case Op::Equal: return a == b ? 1 : 0;
    case Op::NotEqual: return a != b ? 1 : 0;
    case Op::Less: return a < b ? 1 : 0;
    case Op::LessEqual: return a <= b ? 1 : 0;
    default: break;
  }
  // clang-format on
  const IntegerResult result = evaluate_integer(op, a, b);
  if (result.wrapped && overflow == OnOverflow::Throw) throw Overflow();
  return result.value;
}

/// Only operations that round the same in F32 as in F64 and then F32.
std::optional<double> evaluate_float(Op op, double a, double b) {
  // clang-format off
  switch (op) {
    case Op::Neg: return -a;
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return a / b;
    default: return std::nullopt;
  }
  // clang-format on
}

}  // namespace

ExprPtr fold(Op op, std::vector<ExprPtr> operands, OnOverflow overflow) {
  const bool is_real = op != Op::Complex && !is_complex(operands.back()->type);
  ExprPtr expr = apply(op, std::move(operands));
  if (!is_real) return expr;
  const std::vector<ExprPtr>& inputs = expr->operands;
  const bool literal = std::ranges::all_of(inputs, is_constant);
  if (std::ranges::all_of(inputs, [](const ExprPtr& x) { return integer_in(*x).has_value(); })) {
    return (literal ? constant : known)(evaluate(op, inputs, overflow), expr->type);
  }
  if (op == Op::Select) {
    return is_constant(inputs[0]) ? inputs[std::get<bool>(inputs[0]->value) ? 1 : 2] : expr;
  }
  if (!literal) return expr;
  const std::optional<double> value = evaluate_float(op, std::get<double>(inputs.front()->value),
                                                     std::get<double>(inputs.back()->value));
  return value ? constant(*value, expr->type) : expr;
}

ExprPtr fold_cast(ExprPtr operand, DType dtype) {
  if (is_complex(dtype) && !is_complex(operand->type))
    return cast(fold_cast(std::move(operand), real_type(dtype)), dtype);
  const bool stays_known = operand->op == Op::Known && !is_float(dtype);
  if (!stays_known && !is_constant(operand)) return cast(std::move(operand), dtype);
  return (stays_known ? known : constant)(cast_number(operand->value, dtype), compute_type(dtype));
}

std::optional<std::int64_t> integer_in(const Expr& expr) {
  if ((expr.op != Op::Constant && expr.op != Op::Known) || is_float(expr.type)) return std::nullopt;
  return std::get<std::int64_t>(cast_number(expr.value, DType::I64));
}

ExprPtr shifted(ExprPtr expr, std::int64_t offset) {
  if (offset == 0) return expr;
  return fold(Op::Add, {std::move(expr), (offset == 1 ? constant : known)(offset, DType::I64)});
}

}  // namespace ricci::ir::binder
