#include "ir/binder/draws.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "ir/binder/fold.hpp"
#include "ir/binder/positions.hpp"
#include "ir/rewrite/edit.hpp"
#include "ir/rewrite/rewrite.hpp"

namespace ricci::ir::binder {
namespace {

const Node* first_draw(const Node& root) {
  const Node* found = nullptr;
  for_each_node(root, [&](const Node& node) {
    if (found == nullptr && is_draw(node)) found = &node;
  });
  return found;
}

ExprPtr integer(std::int64_t value) { return constant(value, DType::I64); }

/// Where the subscript leads on an axis of `size`. A point that Pad drops may lead anywhere.
ExprPtr position_on_axis(const Subscript& subscript, std::int64_t size) {
  ExprPtr position = as_expression(subscript);
  if (subscript.edge == Edge::Clamp) {
    return fold(Op::Min, {fold(Op::Max, {position, integer(0)}), known(size - 1, DType::I64)});
  }
  if (subscript.edge == Edge::Mod) return fold(Op::Mod, {position, known(size, DType::I64)});
  if (subscript.edge != Edge::Reflect) return position;
  const ExprPtr period = known(exact_multiply(2, size - 1), DType::I64);
  const ExprPtr phase = fold(Op::Mod, {position, period});
  return fold(Op::Min, {phase, fold(Op::Sub, {period, phase})});
}

bool is_pending(const ExprPtr& node) { return node->op == Op::Scalar && node->id < 0; }

/// Runs `statement` into a new tensor of its target's shape, and gives the element at `elements`.
ExprPtr run_aside(Scope& scope, Statement statement, const Statement& elements,
                  const std::string& suffix, DType dtype) {
  const TensorInfo target = scope.tensors()[statement.target.tensor];
  const int aside =
      scope.add_tensor(target.name + suffix, dtype, dense_layout(target.layout.shape));
  statement.target.tensor = aside;
  if (statement.write != Write::Define) {
    Statement fill = over_whole(scope.tensors(), aside);
    fill.body = constant(false, dtype);
    fill.text = statement.text;
    scope.add(std::move(fill));
    statement.write = Write::Replace;
  }
  scope.add(std::move(statement));
  return read({aside, elements.target.subscripts}, dtype);
}

/// The finaliser, in terms of the indices of `elements`.
ExprPtr by_element(const Context& context, const ExprPtr& finaliser, const Statement& elements) {
  Substitution solved(context.indices.size());
  for (const Slot& slot : context.target().slots) {
    if (slot.bare < 0) continue;
    const std::int64_t start = context.statement.target.subscripts[slot.axis].affine.constant;
    solved[slot.bare] = {{{slot.axis, 1}}, -start};
  }
  const ExprPtr position = position_in(context.scope, elements.target);
  return rewrite(substitute(finaliser, solved), [&](const ExprPtr&, const ExprPtr& node) {
    return is_pending(node) ? position : node;
  });
}

}  // namespace

bool is_draw(const Node& node) { return node.is_call("uniform") || node.is_call("normal"); }

const Node* draw_in_body(const notation::Statement& text) {
  const Node* found = first_draw(text.body);
  return found == nullptr && text.filter ? first_draw(*text.filter) : found;
}

const Node* draw_in_finalisers(const notation::Statement& text) {
  for (const Node& finaliser : text.finalisers) {
    if (const Node* found = first_draw(finaliser)) return found;
  }
  return nullptr;
}

ExprPtr lower_draw(const Context& context, const Node& call, const ExprPtr& key) {
  const DType type = context.scope.default_float();
  const auto real = [type](double value) { return constant(value, type); };
  const int digits = type == DType::F64 ? 53 : 24;
  const double step = std::ldexp(1.0, -digits);
  const ExprPtr bits = fold(Op::Philox, {key, context.position});
  const ExprPtr highest = fold(Op::BitAnd, {fold(Op::Shr, {bits, integer(64 - digits)}),
                                            integer((std::int64_t{1} << digits) - 1)});
  const ExprPtr steps = fold_cast(highest, type);
  if (call.name == "uniform") return fold(Op::Mul, {steps, real(step)});
  // The middle of the step, from -1 to 1. It is exact, so it never reaches either end.
  const ExprPtr centred = fold(Op::Sub, {fold(Op::Mul, {steps, real(2 * step)}), real(1 - step)});
  return fold(Op::Mul, {apply(Op::Erfinv, {centred}), real(std::numbers::sqrt2)});
}

ExprPtr position_in(const Scope& scope, const Access& target) {
  const Dims& shape = scope.tensors()[target.tensor].layout.shape;
  ExprPtr position;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] <= 1) continue;
    const ExprPtr own = position_on_axis(target.subscripts[axis], shape[axis]);
    position = position
                   ? fold(Op::Add, {fold(Op::Mul, {position, known(shape[axis], DType::I64)}), own})
                   : own;
  }
  return position ? position : integer(0);
}

bool finaliser_knows_element(const Context& context) {
  const std::vector<Slot>& slots = context.target().slots;
  return std::ranges::all_of(slots, [&](const Slot& slot) {
    if (slot.bare >= 0) return std::ranges::count(slots, slot.bare, &Slot::bare) == 1;
    return slot.affine && slot.affine->terms.empty() && slot.edge == Edge::None;
  });
}

ExprPtr pending_position() { return scalar(-1, DType::I64); }

bool has_pending_position(const ExprPtr& expr) {
  return std::ranges::any_of(nodes_of({expr}), is_pending);
}

void separate_finaliser(Context& context) {
  Scope& scope = context.scope;
  Statement reduction = context.statement;
  const ExprPtr finaliser = std::exchange(reduction.finaliser, nullptr);
  const DType type = finds_position(reduction.reducer) ? DType::I64 : reduction.body->type;

  Statement elements = over_whole(scope.tensors(), reduction.target.tensor);
  elements.write = reduction.write;
  elements.text = reduction.text;
  elements.body = run_aside(scope, reduction, elements, ".reduced", type);
  elements.finaliser = by_element(context, finaliser, elements);
  if (reduction.write != Write::Define) {
    reduction.reducer = Reducer::Any;
    reduction.body = reduction.finaliser = constant(true, DType::Bool);
    elements.filter = run_aside(scope, reduction, elements, ".addressed", DType::Bool);
  }
  context.statement = pad_reads(scope.tensors(), elements);
}

}  // namespace ricci::ir::binder
