#include "ir/expr.hpp"

#include <algorithm>
#include <utility>

#include "core/check.hpp"
#include "core/number.hpp"
#include "ir/complex.hpp"
#include "ir/integer.hpp"

namespace ricci::ir {
namespace {

ExprPtr make(Expr expr) { return std::make_shared<const Expr>(std::move(expr)); }

ExprPtr leaf_with_value(Op op, Number value, DType type) {
  ensure(compute_type(type) == type, "a value has a compute type");
  if (is_complex(type)) return cast(leaf_with_value(op, value, real_type(type)), type);
  return make({.op = op, .type = type, .value = cast_number(value, type)});
}

}  // namespace

std::int64_t Affine::coefficient(int index) const {
  const auto term = std::ranges::find(terms, index, &Term::index);
  return term != terms.end() ? term->coefficient : 0;
}

Affine operator+(const Affine& a, const Affine& b) {
  Affine sum{a.terms, exact_add(a.constant, b.constant)};
  for (const Affine::Term& term : b.terms) {
    const auto place = std::ranges::lower_bound(sum.terms, term.index, {}, &Affine::Term::index);
    if (place != sum.terms.end() && place->index == term.index) {
      place->coefficient = exact_add(place->coefficient, term.coefficient);
    } else {
      sum.terms.insert(place, term);
    }
  }
  std::erase_if(sum.terms, [](const Affine::Term& term) { return term.coefficient == 0; });
  return sum;
}

Affine operator*(const Affine& a, std::int64_t factor) {
  if (factor == 0) return {};
  Affine product{a.terms, exact_multiply(a.constant, factor)};
  for (Affine::Term& term : product.terms) {
    term.coefficient = exact_multiply(term.coefficient, factor);
  }
  return product;
}

ExprPtr constant(Number value, DType type) { return leaf_with_value(Op::Constant, value, type); }

ExprPtr known(Number value, DType type) { return leaf_with_value(Op::Known, value, type); }

ExprPtr scalar(int id, DType type) { return make({.op = Op::Scalar, .type = type, .id = id}); }

ExprPtr index(int id) { return make({.op = Op::Index, .type = DType::I64, .id = id}); }

ExprPtr read(Access access, DType dtype, ExprPtr padding) {
  Expr expr{.op = Op::Read, .type = compute_type(dtype), .dtype = dtype};
  expr.access = std::move(access);
  if (padding) expr.operands.push_back(std::move(padding));
  return make(std::move(expr));
}

ExprPtr reduced(DType type) { return make({.op = Op::Reduced, .type = type}); }

ExprPtr cast(ExprPtr operand, DType dtype) {
  if (operand->type == dtype) return operand;
  if (is_complex(operand->type) || is_complex(dtype)) return cast_complex(operand, dtype);
  return make({.op = Op::Cast,
               .type = compute_type(dtype),
               .operands = {std::move(operand)},
               .dtype = dtype});
}

ExprPtr apply(Op op, std::vector<ExprPtr> operands, bool zero_wins) {
  ensure(op >= Op::Select && !operands.empty(), "an operation has operands");
  const DType common = operands.back()->type;
  for (std::size_t n = 0; n < operands.size(); ++n) {
    const DType wanted = op == Op::Select && n == 0 ? DType::Bool : common;
    ensure(operands[n]->type == wanted, "the operands of an operation have one type");
  }
  if (is_complex(common) && op < Op::Complex) return apply_complex(op, operands, zero_wins);
  if (op > Op::Complex && operands[0]->op == Op::Complex)
    return operands[0]->operands[op == Op::Real ? 0 : 1];
  const bool gives_bool = op >= Op::Not && op <= Op::IsFinite;
  const DType number = op == Op::Complex ? complex_type(common) : real_type(common);
  const DType type = gives_bool ? DType::Bool : number;
  return make({.op = op, .type = type, .operands = std::move(operands), .zero_wins = zero_wins});
}

}  // namespace ricci::ir
