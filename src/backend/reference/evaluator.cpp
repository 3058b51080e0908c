#include "backend/reference/evaluator.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "backend/reference/functions.hpp"
#include "core/check.hpp"
#include "ir/integer.hpp"

namespace ricci::backend::reference {
namespace {

using ir::Edge;
using ir::Op;

Value truth(bool holds) { return {.integer = holds ? 1 : 0}; }

/// A key is passed as the bits of a float.
Value value_of_scalar(double word) { return {std::bit_cast<std::int64_t>(word), word}; }

template <typename T>
bool compare(Op op, T a, T b) {
  if (op == Op::Equal) return a == b;
  if (op == Op::NotEqual) return a != b;
  return op == Op::Less ? a < b : a <= b;
}

/// An operation from Cast on, whose last operand has the type `from`.
Value operate(const ir::Expr& expr, DType from, Value a, Value b, Value c) {
  // clang-format off
  switch (expr.op) {
    case Op::Cast: return value_of(cast_number(number_of(a, from), expr.dtype));
    case Op::Select: return a.integer != 0 ? b : c;
    case Op::Not: return truth(a.integer == 0);
    case Op::And: return truth(a.integer != 0 && b.integer != 0);
    case Op::Or: return truth(a.integer != 0 || b.integer != 0);
    case Op::IsNan: return truth(std::isnan(a.real));
    case Op::IsInf: return truth(std::isinf(a.real));
    case Op::IsFinite: return truth(std::isfinite(a.real));
    default: break;
  }
  // clang-format on
  if (expr.op <= Op::LessEqual) {
    return truth(is_float(from) ? compare(expr.op, a.real, b.real)
                                : compare(expr.op, a.integer, b.integer));
  }
  if (expr.zero_wins && a.real == 0) return {.real = expr.op == Op::Fma ? c.real : 0};
  if (is_float(from)) return {.real = evaluate_float(expr.op, from, a.real, b.real, c.real)};
  return {.integer = ir::evaluate_integer(expr.op, a.integer, b.integer).value};
}

/// Where a position outside an axis of `size` elements lands.
std::int64_t bring_inside(Edge edge, std::int64_t position, std::int64_t size) {
  ensure(edge != Edge::None && size > 0, "a subscript stays inside its axis");
  if (edge == Edge::Clamp) return std::clamp<std::int64_t>(position, 0, size - 1);
  if (edge == Edge::Mod) return ir::evaluate_integer(Op::Mod, position, size).value;
  const std::int64_t pass = ir::evaluate_integer(Op::FloorDiv, position, size - 1).value;
  const std::int64_t rest = ir::evaluate_integer(Op::Mod, position, size - 1).value;
  return pass % 2 == 0 ? rest : size - 1 - rest;
}

}  // namespace

std::byte* Environment::element(int tensor, std::int64_t offset) const {
  const ir::TensorInfo& info = tensors[tensor];
  return static_cast<std::byte*>(buffers[info.buffer]) + offset * size_of(info.dtype);
}

Evaluator::Evaluator(const Environment& environment, const ir::Expr& expr)
    : environment_(environment) {
  add(expr);
}

Evaluator::Evaluator(const Environment& environment, const ir::Access& access)
    : environment_(environment), access_(&access) {
  generals_ = add_generals(access);
}

Value Evaluator::value() {
  run();
  return values_.back();
}

std::optional<std::int64_t> Evaluator::offset() {
  run();
  return locate(*access_, generals_);
}

int Evaluator::add(const ir::Expr& expr) {
  if (const auto seen = step_of_.find(&expr); seen != step_of_.end()) return seen->second;
  Step step{&expr, {}, add_generals(expr.access)};
  for (const ir::ExprPtr& operand : expr.operands) step.operands.push_back(add(*operand));
  steps_.push_back(std::move(step));
  values_.emplace_back();
  return step_of_[&expr] = static_cast<int>(steps_.size()) - 1;
}

std::vector<int> Evaluator::add_generals(const ir::Access& access) {
  std::vector<int> generals;
  generals.reserve(access.subscripts.size());
  for (const ir::Subscript& subscript : access.subscripts) {
    generals.push_back(subscript.general ? add(*subscript.general) : -1);
  }
  return generals;
}

void Evaluator::run() {
  for (std::size_t n = 0; n < steps_.size(); ++n) values_[n] = compute(steps_[n]);
}

Value Evaluator::compute(const Step& step) const {
  const ir::Expr& expr = *step.expr;
  // clang-format off
  switch (expr.op) {
    case Op::Constant:
    case Op::Known: return value_of(expr.value);
    case Op::Scalar: return value_of_scalar(environment_.scalars[expr.id]);
    case Op::Index: return {.integer = environment_.point[expr.id]};
    case Op::Read: return read(step);
    case Op::Reduced: return environment_.reduced;
    default: break;
  }
  // clang-format on
  const auto operand = [&](std::size_t n) {
    return n < step.operands.size() ? values_[step.operands[n]] : Value{};
  };
  return operate(expr, expr.operands.back()->type, operand(0), operand(1), operand(2));
}

Value Evaluator::read(const Step& step) const {
  const ir::Access& access = step.expr->access;
  const std::optional<std::int64_t> offset = locate(access, step.generals);
  if (!offset) return values_[step.operands.at(0)];
  return value_of(load_number(environment_.element(access.tensor, *offset), step.expr->dtype));
}

std::optional<std::int64_t> Evaluator::locate(const ir::Access& access,
                                              std::span<const int> generals) const {
  const Layout& layout = environment_.tensors[access.tensor].layout;
  std::int64_t offset = layout.offset;
  for (std::size_t axis = 0; axis < access.subscripts.size(); ++axis) {
    const ir::Subscript& subscript = access.subscripts[axis];
    // The general part may be any I64, and the sum wraps as other integers do.
    auto sum = static_cast<std::uint64_t>(subscript.affine.constant);
    for (const auto& [index, coefficient] : subscript.affine.terms) {
      sum += static_cast<std::uint64_t>(coefficient) * environment_.point[index];
    }
    if (generals[axis] >= 0) sum += values_[generals[axis]].integer;

    auto position = static_cast<std::int64_t>(sum);
    if (position < 0 || position >= layout.shape[axis]) {
      if (subscript.edge == Edge::Pad) return std::nullopt;
      position = bring_inside(subscript.edge, position, layout.shape[axis]);
    }
    offset += position * layout.strides[axis];
  }
  return offset;
}

}  // namespace ricci::backend::reference
