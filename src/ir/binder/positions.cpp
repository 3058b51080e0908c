#include "ir/binder/positions.hpp"

#include <algorithm>
#include <utility>

#include "ir/binder/values.hpp"

namespace ricci::ir::binder {
namespace {

constexpr Interval kModest{-(std::int64_t{1} << 28), std::int64_t{1} << 28};

/// Adds `sign * expr` to the subscript, moving the affine terms of a sum into its affine part.
/// It leaves `shared` whole, since a chain of `|> _ + _` would double the walk at every step.
void add_terms(Subscript& sum, const ExprPtr& expr, std::int64_t sign, const ExprPtr& shared) {
  const std::vector<ExprPtr>& operands = expr->operands;
  const auto is_scaled_index = [&](int side) {
    return expr->op == Op::Mul && operands[side]->op == Op::Index &&
           integer_in(*operands[1 - side]);
  };
  if (expr != shared && (expr->op == Op::Add || expr->op == Op::Sub)) {
    add_terms(sum, operands[0], sign, shared);
    add_terms(sum, operands[1], expr->op == Op::Sub ? -sign : sign, shared);
  } else if (const std::optional<std::int64_t> value = integer_in(*expr)) {
    sum.affine = sum.affine + Affine{{}, *value} * sign;
  } else if (expr->op == Op::Index) {
    sum.affine = sum.affine + Affine::of(expr->id) * sign;
  } else if (is_scaled_index(0) || is_scaled_index(1)) {
    const int side = is_scaled_index(0) ? 0 : 1;
    const std::int64_t coefficient = *integer_in(*operands[1 - side]);
    sum.affine = sum.affine + Affine::of(operands[side]->id) * coefficient * sign;
  } else if (sum.general) {
    sum.general = apply(sign > 0 ? Op::Add : Op::Sub, {sum.general, expr});
  } else {
    sum.general = sign > 0 ? expr : apply(Op::Neg, {expr});
  }
}

}  // namespace

Subscript value_of(Context& context, const Slot& slot) {
  Subscript subscript;
  if (!slot.affine) {
    add_terms(subscript, lower(context, *slot.inner, DType::I64, OnOverflow::Throw), 1,
              context.blank);
    return subscript;
  }
  subscript.affine = *slot.affine;
  for (const auto& [index, coefficient] : slot.affine->terms) {
    const std::int64_t start = exact_multiply(coefficient, context.indices[index].range->first);
    subscript.affine.constant = exact_add(subscript.affine.constant, start);
  }
  return subscript;
}

ExprPtr as_expression(const Subscript& subscript) {
  ExprPtr sum = subscript.general;
  for (const auto& [id, coefficient] : subscript.affine.terms) {
    ExprPtr term = index(id);
    if (coefficient != 1) term = apply(Op::Mul, {constant(coefficient, DType::I64), term});
    sum = sum ? apply(Op::Add, {sum, term}) : term;
  }
  const std::int64_t offset = subscript.affine.constant;
  return sum ? shifted(sum, offset) : known(offset, DType::I64);
}

std::vector<Interval> positions_of_indices(const Context& context) {
  std::vector<Interval> positions;
  positions.reserve(context.indices.size());
  for (const NamedIndex& index : context.indices) {
    positions.push_back({0, std::max<std::int64_t>(index.range.value_or(Range{}).extent - 1, 0)});
  }
  return positions;
}

Interval bounds_of(const Context& context, const Subscript& subscript) {
  const std::vector<Interval> positions = positions_of_indices(context);
  const Interval affine = ir::bounds_of(subscript.affine, positions);
  if (!subscript.general) return affine;
  return ir::bounds_of(*as_expression(subscript), positions, context.reduced_bounds);
}

Subscript tamed(const Context& context, Subscript subscript) {
  for (auto& [index, coefficient] : subscript.affine.terms) {
    const bool stays_at_0 = context.indices[index].range->extent <= 1;
    if (stays_at_0 && !kModest.contains({coefficient, coefficient})) coefficient = 1;
  }
  const bool stays_inside = subscript.edge == Edge::None && !subscript.general;
  if (stays_inside ||
      kModest.contains(ir::bounds_of(subscript.affine, positions_of_indices(context)))) {
    return subscript;
  }
  return {{}, as_expression(subscript), subscript.edge};
}

}  // namespace ricci::ir::binder
