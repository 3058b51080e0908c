// Arithmetic on expressions, so that a derivative reads as it does on paper.
#pragma once

#include <cmath>

#include "ir/rewrite/edit.hpp"

namespace ricci::diff {

using ir::ExprPtr;
using ir::Op;

/// A constant of the type of `x`.
inline ExprPtr like(const ExprPtr& x, double value) { return ir::constant(value, x->type); }

inline ExprPtr call(Op op, const ExprPtr& x) { return ir::apply(op, {x}); }
inline ExprPtr call(Op op, const ExprPtr& a, const ExprPtr& b) { return ir::apply(op, {a, b}); }

inline ExprPtr operator+(const ExprPtr& a, const ExprPtr& b) { return call(Op::Add, a, b); }
inline ExprPtr operator-(const ExprPtr& a, const ExprPtr& b) { return call(Op::Sub, a, b); }
inline ExprPtr operator/(const ExprPtr& a, const ExprPtr& b) { return call(Op::Div, a, b); }
inline ExprPtr operator*(const ExprPtr& a, const ExprPtr& b) {
  if (is_constant(a, 1)) return b;
  return is_constant(b, 1) ? a : call(Op::Mul, a, b);
}

inline ExprPtr operator+(const ExprPtr& a, double b) { return a + like(a, b); }
inline ExprPtr operator-(const ExprPtr& a, double b) { return a - like(a, b); }
inline ExprPtr operator-(double a, const ExprPtr& b) { return like(b, a) - b; }
inline ExprPtr operator*(double a, const ExprPtr& b) { return like(b, a) * b; }
inline ExprPtr operator/(double a, const ExprPtr& b) { return like(b, a) / b; }

inline ExprPtr less(const ExprPtr& a, const ExprPtr& b) { return call(Op::Less, a, b); }
inline ExprPtr equal(const ExprPtr& a, const ExprPtr& b) { return call(Op::Equal, a, b); }
inline ExprPtr equal(const ExprPtr& a, double b) { return equal(a, like(a, b)); }
inline ExprPtr differs(const ExprPtr& a, double b) { return call(Op::NotEqual, a, like(a, b)); }

/// A null condition always holds.
inline ExprPtr where(const ExprPtr& condition, const ExprPtr& a, const ExprPtr& b) {
  return condition ? ir::apply(Op::Select, {condition, a, b}) : a;
}
inline ExprPtr where(const ExprPtr& condition, const ExprPtr& a, double b) {
  return where(condition, a, like(a, b));
}

/// A cotangent times a slope, or over a divisor. It stays 0 if it is 0, whatever it meets.
inline ExprPtr times(const ExprPtr& g, const ExprPtr& slope) {
  const bool is_plain = slope->op <= Op::Known && std::isfinite(std::get<double>(slope->value));
  return is_plain ? g * slope : ir::apply(Op::Mul, {g, slope}, true);
}
inline ExprPtr over(const ExprPtr& g, const ExprPtr& divisor) {
  const bool is_plain = divisor->op <= Op::Known && !is_constant(divisor, 0);
  return ir::apply(Op::Div, {g, divisor}, !is_plain);
}

}  // namespace ricci::diff
