#include "ir/complex.hpp"

#include <algorithm>
#include <array>
#include <numbers>

#include "core/check.hpp"

namespace ricci::ir {
namespace {

ExprPtr call(Op op, const ExprPtr& x) { return apply(op, {x}); }
ExprPtr call(Op op, const ExprPtr& a, const ExprPtr& b) { return apply(op, {a, b}); }
ExprPtr like(const ExprPtr& x, double value) { return constant(value, x->type); }
ExprPtr choose(const ExprPtr& condition, const ExprPtr& a, const ExprPtr& b) {
  return apply(Op::Select, {condition, a, b});
}
bool is_zero(const ExprPtr& x) { return x->op == Op::Constant && x->value == Number(0.0); }

ExprPtr operator-(const ExprPtr& x) { return call(Op::Neg, x); }
ExprPtr operator+(const ExprPtr& a, const ExprPtr& b) {
  return is_zero(a) && is_zero(b) ? a : call(Op::Add, a, b);
}
ExprPtr operator-(const ExprPtr& a, const ExprPtr& b) {
  return is_zero(b) ? a : call(Op::Sub, a, b);
}
ExprPtr operator*(const ExprPtr& a, const ExprPtr& b) { return call(Op::Mul, a, b); }
ExprPtr operator*(double a, const ExprPtr& b) { return like(b, a) * b; }
ExprPtr operator/(const ExprPtr& a, const ExprPtr& b) { return call(Op::Div, a, b); }
/// It is 0 where `a` is, so that a real operand keeps a real result through an overflow.
ExprPtr times(const ExprPtr& a, const ExprPtr& b) { return apply(Op::Mul, {a, b}, true); }

struct Pair {
  ExprPtr x;
  ExprPtr y;

  ExprPtr joined() const { return call(Op::Complex, x, y); }
  ExprPtr radius() const { return call(Op::Hypot, x, y); }
  Pair turned_left() const { return {-y, x}; }
  Pair turned_right() const { return {y, -x}; }
  Pair plus(double real) const { return {x + like(x, real), y}; }
  Pair scaled(double factor) const { return {factor * x, factor * y}; }
};

Pair operator-(const Pair& z) { return {-z.x, -z.y}; }

Pair choose(const ExprPtr& condition, const Pair& a, const Pair& b) {
  return {choose(condition, a.x, b.x), choose(condition, a.y, b.y)};
}

ExprPtr equal(const Pair& a, const Pair& b) {
  return call(Op::And, call(Op::Equal, a.x, b.x), call(Op::Equal, a.y, b.y));
}

/// A part that is a literal 0, as of a real factor, takes no part.
Pair product(const Pair& a, const Pair& b, bool zero_wins = false) {
  const auto term = [&](const ExprPtr& p, const ExprPtr& q) {
    return is_zero(p) || is_zero(q) ? like(p, 0) : apply(Op::Mul, {p, q}, zero_wins);
  };
  const auto sum = [](const ExprPtr& p, const ExprPtr& q) {
    return is_zero(p) ? q : is_zero(q) ? p : p + q;
  };
  return {term(a.x, b.x) - term(a.y, b.y), sum(term(a.x, b.y), term(a.y, b.x))};
}

/// The divisor is scaled first, so that its square stays in range.
Pair quotient(const Pair& a, const Pair& b, bool zero_wins = false) {
  const auto over = [&](const Pair& top, const ExprPtr& bottom) {
    return Pair{apply(Op::Div, {top.x, bottom}, zero_wins),
                apply(Op::Div, {top.y, bottom}, zero_wins)};
  };
  if (is_zero(b.y)) return over(a, b.x);
  const ExprPtr scale =
      call(Op::StopGradient, call(Op::Max, call(Op::Abs, b.x), call(Op::Abs, b.y)));
  const ExprPtr is_nought = call(Op::Equal, scale, like(scale, 0));
  const auto unit = [&](const ExprPtr& part, double at_zero) {
    return choose(is_nought, like(part, at_zero),
                  choose(call(Op::IsInf, part), call(Op::Sign, part), part / scale));
  };
  const Pair turn = {unit(b.x, 1), -unit(b.y, 0)};
  return over(product(a, turn), (turn.x * turn.x + turn.y * turn.y) * scale);
}

/// On the negative axis, the sign of a zero says which side is meant.
Pair root(const Pair& z) {
  const ExprPtr zero = like(z.x, 0);
  const ExprPtr is_left = call(Op::Less, z.x, zero);
  const ExprPtr is_below = call(Op::Less, z.y + like(z.y, 1) / z.y, zero);
  const ExprPtr larger = call(Op::Sqrt, 0.5 * choose(is_left, -z.x, z.x) + 0.5 * z.radius());
  const ExprPtr smaller = apply(Op::Div, {z.y, 2 * larger}, true);
  const Pair left = {smaller, larger};
  return choose(is_left, choose(is_below, -left, left), Pair{larger, smaller});
}

ExprPtr vanishes(const ExprPtr& x) { return call(Op::Equal, x, like(x, 0)); }
ExprPtr both(const ExprPtr& a, const ExprPtr& b) { return call(Op::And, a, b); }
ExprPtr is_infinite(const Pair& z) {
  return call(Op::Or, call(Op::IsInf, z.x), call(Op::IsInf, z.y));
}

// Where an angle is infinite or NaN, the functions keep what holds for any angle, as C's do.

ExprPtr outlasts(const ExprPtr& size, const Pair& z) {
  return both(call(Op::IsNan, call(Op::Cos, z.y)),
              call(Op::Or, both(vanishes(z.x), vanishes(size)), call(Op::IsInf, z.x)));
}

/// `a·cos(y) + b·sin(y)·i`, where `a` and `b` are functions of x.
Pair waves(const ExprPtr& a, const ExprPtr& b, const Pair& z) {
  return {choose(outlasts(a, z), a, a * call(Op::Cos, z.y)),
          choose(both(outlasts(b, z), vanishes(b)), b, times(call(Op::Sin, z.y), b))};
}

Pair exponential(const Pair& z) {
  const ExprPtr size = call(Op::Exp, z.x);
  return waves(size, size, z);
}

Pair logarithm(const Pair& z) { return {call(Op::Log, z.radius()), call(Op::Atan2, z.y, z.x)}; }

Pair logarithm_of_1_plus(const Pair& z) {
  const Pair far = logarithm(z.plus(1));
  const ExprPtr near = 0.5 * call(Op::Log1p, z.x * z.plus(2).x + z.y * z.y);
  return {choose(call(Op::Less, z.radius(), like(z.x, 0.5)), near, far.x), far.y};
}

Pair exponential_less_1(const Pair& z) {
  const ExprPtr half = call(Op::Sin, 0.5 * z.y);
  const ExprPtr rise = call(Op::Expm1, z.x);
  return {choose(outlasts(call(Op::Exp, z.x), z), rise,
                 rise * call(Op::Cos, z.y) + (like(half, 0) - 2 * half * half)),
          exponential(z).y};
}

Pair hyperbolic(Op own, Op other, const Pair& z) {
  return waves(call(own, z.x), call(other, z.x), z);
}

Pair hyperbolic_tangent(const Pair& z) {
  // Beyond it the real part has rounded to 1, and the squares below would overflow.
  const ExprPtr far = like(z.x, 20);
  const ExprPtr x = call(Op::Max, call(Op::Min, z.x, far), -far);
  const ExprPtr rise = call(Op::Sinh, x);
  const ExprPtr wave = call(Op::Cos, z.y);
  const ExprPtr divisor = rise * rise + wave * wave;
  const ExprPtr decay = call(Op::Exp, 2 * (call(Op::Abs, x) - call(Op::Abs, z.x)));
  const Pair value = {rise * call(Op::Cosh, x) / divisor,
                      times(call(Op::Sin, z.y) * wave, decay / divisor)};
  return {choose(outlasts(z.x, z), call(Op::Sign, z.x), value.x),
          choose(call(Op::IsInf, z.x), like(x, 0), value.y)};
}

// The inverse functions take two roots each, as Kahan proposed, and so cancel nothing.

/// The real part of a function whose value is `on_axis` all along the imaginary axis.
ExprPtr unless_on_axis(const Pair& z, const ExprPtr& on_axis, const ExprPtr& value) {
  return choose(both(vanishes(z.x), call(Op::IsNan, z.y)), on_axis, value);
}

ExprPtr right_angle(const Pair& z) { return like(z.x, std::numbers::pi / 2); }

Pair arc_sine(const Pair& z) {
  const Pair a = root((-z).plus(1));
  const Pair b = root(z.plus(1));
  const Pair far = {call(Op::Atan2, z.x, call(Op::Abs, z.y)), call(Op::CopySign, z.radius(), z.y)};
  return choose(is_infinite(z), far,
                {unless_on_axis(z, z.x, call(Op::Atan2, z.x, product(a, b).x)),
                 call(Op::Asinh, a.x * b.y - a.y * b.x)});
}

Pair arc_cosine(const Pair& z) {
  const ExprPtr near = 2 * call(Op::Atan2, root((-z).plus(1)).x, root(z.plus(1)).x);
  return {choose(is_infinite(z), call(Op::Abs, logarithm(z).y),
                 unless_on_axis(z, right_angle(z), near)),
          -arc_sine(z).y};
}

Pair area_cosine(const Pair& z) {
  const Pair a = root(z.plus(-1));
  const Pair b = root(z.plus(1));
  return choose(is_infinite(z), logarithm(z),
                {call(Op::Asinh, a.x * b.x + a.y * b.y),
                 unless_on_axis(z, right_angle(z), 2 * call(Op::Atan2, a.y, b.x))});
}

Pair area_tangent(const Pair& z) {
  const Pair a = logarithm_of_1_plus(z);
  const Pair b = logarithm_of_1_plus(-z);
  const Pair far = {call(Op::CopySign, like(z.x, 0), z.x),
                    choose(call(Op::IsNan, z.y), z.y, call(Op::CopySign, right_angle(z), z.y))};
  return choose(is_infinite(z), far,
                {unless_on_axis(z, z.x, 0.5 * (a.x - b.x)), 0.5 * (a.y - b.y)});
}

Pair power(const Pair& base, const Pair& exponent) {
  const Pair zero = {like(base.x, 0), like(base.x, 0)};
  const Pair of_zero = {cast(equal(exponent, zero), base.x->type), zero.y};
  const ExprPtr is_plain =
      call(Op::Or, call(Op::Not, equal(base, zero)), call(Op::Less, exponent.x, zero.x));
  return choose(is_plain, exponential(product(exponent, logarithm(base))), of_zero);
}

Pair function_of(Op op, const Pair& z) {
  const Pair one = {like(z.x, 1), like(z.x, 0)};
  // clang-format off
  switch (op) {
    case Op::Neg: return -z;
    case Op::StopGradient: return {call(op, z.x), call(op, z.y)};
    case Op::Sign: return quotient(z, {z.radius(), one.y}, true);
    case Op::Sqrt: return root(z);
    case Op::Rsqrt: return quotient(one, root(z));
    case Op::Exp: return exponential(z);
    case Op::Exp2: return exponential(z.scaled(std::numbers::ln2));
    case Op::Expm1: return exponential_less_1(z);
    case Op::Log: return logarithm(z);
    case Op::Log2: return logarithm(z).scaled(std::numbers::log2e);
    case Op::Log10: return logarithm(z).scaled(std::numbers::log10e);
    case Op::Log1p: return logarithm_of_1_plus(z);
    case Op::Sinh: return hyperbolic(Op::Sinh, Op::Cosh, z);
    case Op::Cosh: return hyperbolic(Op::Cosh, Op::Sinh, z);
    case Op::Tanh: return hyperbolic_tangent(z);
    case Op::Sin: return function_of(Op::Sinh, z.turned_left()).turned_right();
    case Op::Cos: return function_of(Op::Cosh, z.turned_left());
    case Op::Tan: return hyperbolic_tangent(z.turned_left()).turned_right();
    case Op::Asin: return arc_sine(z);
    case Op::Acos: return arc_cosine(z);
    case Op::Atan: return area_tangent(z.turned_left()).turned_right();
    case Op::Asinh: return arc_sine(z.turned_left()).turned_right();
    case Op::Acosh: return area_cosine(z);
    case Op::Atanh: return area_tangent(z);
    case Op::Sigmoid: return quotient(one, exponential(-z).plus(1));
    default: broken("an operation takes complex numbers");
  }
  // clang-format on
}

Pair parts_of(const ExprPtr& z) { return {real_part(z), imag_part(z)}; }

}  // namespace

ExprPtr real_part(const ExprPtr& z) { return is_complex(z->type) ? call(Op::Real, z) : z; }
ExprPtr imag_part(const ExprPtr& z) { return is_complex(z->type) ? call(Op::Imag, z) : like(z, 0); }

ExprPtr conjugate(const ExprPtr& z) {
  return is_complex(z->type) ? Pair{real_part(z), -imag_part(z)}.joined() : z;
}

bool takes_complex(Op op) {
  using enum Op;
  constexpr std::array kOthers = {Cast,  Select,       Not, And,  Or,    Equal,   NotEqual, IsNan,
                                  IsInf, IsFinite,     Neg, Abs,  Sign,  Add,     Sub,      Mul,
                                  Pow,   StopGradient, Div, Sqrt, Rsqrt, Sigmoid, Real,     Imag};
  return (op >= Exp && op <= Atanh && op != Atan2) || std::ranges::count(kOthers, op) > 0;
}

ExprPtr apply_complex(Op op, std::span<const ExprPtr> operands, bool zero_wins) {
  const Pair a = parts_of(operands[op == Op::Select ? 1 : 0]);
  const Pair b = parts_of(operands.back());
  // clang-format off
  switch (op) {
    case Op::Select: return choose(operands[0], a, b).joined();
    case Op::Equal: return equal(a, b);
    case Op::NotEqual: return call(Op::Not, equal(a, b));
    case Op::IsNan:
    case Op::IsInf: return call(Op::Or, call(op, a.x), call(op, a.y));
    case Op::IsFinite: return call(Op::And, call(op, a.x), call(op, a.y));
    case Op::Abs: return a.radius();
    case Op::Add: return Pair{a.x + b.x, a.y + b.y}.joined();
    case Op::Sub: return Pair{a.x - b.x, a.y - b.y}.joined();
    case Op::Mul: return product(a, b, zero_wins).joined();
    case Op::Div: return quotient(a, b, zero_wins).joined();
    case Op::Pow: return power(a, b).joined();
    default: return function_of(op, a).joined();
  }
  // clang-format on
}

ExprPtr cast_complex(const ExprPtr& operand, DType dtype) {
  if (dtype == DType::Bool) return call(Op::NotEqual, operand, like(operand, 0));
  const ExprPtr x = cast(real_part(operand), real_type(dtype));
  if (!is_complex(dtype)) return x;
  const ExprPtr y = imag_part(operand);
  return Pair{x, is_complex(operand->type) && !is_zero(y) ? cast(y, x->type) : like(x, 0)}.joined();
}

}  // namespace ricci::ir
