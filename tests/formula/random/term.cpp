#include "formula/random/term.hpp"

#include <algorithm>
#include <cmath>

namespace ricci::test {
namespace {

/// With the values of either operand, and no error yet.
Term joined(std::string_view pattern, const Term& a, const Term& b) {
  const Values& x = a.values;
  const Values& y = b.values;
  return {"(" + fmt::format(fmt::runtime(pattern), a.text, b.text) + ")",
          {std::max(x.kind, y.kind), promote(x.dtype, y.dtype), std::max(x.bound, y.bound),
           std::max(x.grain, y.grain), x.wild || y.wild},
          a.uses | b.uses};
}

Term arithmetic(std::string_view pattern, const Term& a, const Term& b, double bound) {
  Term result = joined(pattern, a, b);
  result.values.kind = std::max(result.values.kind, Kind::Integer);
  result.values.bound = std::min(bound, kHuge);
  return result;
}

Term rounded(std::string_view pattern, const Term& a, const Term& b, double bound) {
  Term result = arithmetic(pattern, a, b, bound);
  result.values.kind = Kind::Float;
  result.values.grain = kRough;
  return result;
}

bool may_differ(const Term& result, const Term& a, const Term& b) {
  return result.values.kind == Kind::Float &&
         !(a.is_exact() && b.is_exact() && result.values.fit());
}

Term sum(std::string_view pattern, const Term& a, const Term& b) {
  Term result = arithmetic(pattern, a, b, a.values.bound + b.values.bound);
  if (may_differ(result, a, b)) {
    result.error = fmt::format("({} + {} + eps * ({} + {}))", a.error_or_zero(), b.error_or_zero(),
                               a.size(), b.size());
  }
  return result;
}

Term product(std::string_view pattern, const Term& first, const Term& second) {
  const bool real = std::max(first.values.kind, second.values.kind) == Kind::Float;
  const Term a = real ? tamed(first) : first;
  const Term b = real ? tamed(second) : second;
  Term result = arithmetic(pattern, a, b, a.values.bound * b.values.bound);
  result.values.grain = std::min(a.values.grain + b.values.grain, kRough);
  result.uses.multiplies = true;
  if (may_differ(result, a, b)) {
    result.error = fmt::format("({0} * ({3} + eps * {1}) + {2} * ({1} + {3}))", a.size(), b.size(),
                               a.error_or_zero(), b.error_or_zero());
  }
  return result;
}

}  // namespace

Kind kind_of(DType dtype) {
  if (is_float(dtype)) return Kind::Float;
  return is_integer(dtype) ? Kind::Integer : Kind::Bool;
}

bool Values::fit() const { return std::ldexp(bound, grain) < 0x1p24 && grain < 24; }

Uses Uses::operator|(const Uses& other) const {
  return {indices | other.indices, bare | other.bare, pads || other.pads,
          multiplies || other.multiplies};
}

std::string Term::size() const {
  if (values.kind != Kind::Float) return fmt::format("abs(f64({}))", text);
  return fmt::format("f64(isfinite({0}) ? abs({0}) : 0)", text);
}

Term literal(double value, Kind kind) {
  const Values values{kind, DType::Bool, std::abs(value)};
  if (kind == Kind::Bool) return {value != 0 ? "true" : "false", values};
  if (kind == Kind::Integer) return {fmt::format("({:.0f})", value), values};
  if (std::isinf(value)) return {fmt::format("({})", value), {.wild = true}};
  Term term{fmt::format("({:.2f})", value), values};
  term.values.grain = std::trunc(4 * value) == 4 * value ? 2 : kRough;
  return term;
}

Term operator+(const Term& a, const Term& b) { return sum("{0} + {1}", a, b); }
Term operator-(const Term& a, const Term& b) { return sum("{0} - {1}", a, b); }
Term operator*(const Term& a, const Term& b) { return product("{0} * {1}", a, b); }
Term square(const Term& a) { return product("{0}^2", a, a); }

Term quotient(const Term& a, const Term& b, double bound) {
  Term result = rounded("{0} / {1}", a, b, bound);
  result.error = fmt::format("(2 * ({0} + {1} * {2}) / max({3}, 1e-30) + 4 * eps * {1})",
                             a.error_or_zero(), result.size(), b.error_or_zero(), b.size());
  return result;
}

Term exponential(const Term& a) {
  Term result = rounded("exp({0})", a, a, 2);
  result.error =
      fmt::format("({} * expm1(min({} + 8 * eps, 80)) + 1e-37)", result.size(), a.error_or_zero());
  return result;
}

Term choice(const Term& condition, const Term& a, const Term& b) {
  Term result = joined(condition.text + " ? {0} : {1}", a, b);
  result.uses = result.uses | condition.uses;
  if (!a.is_exact() || !b.is_exact()) {
    result.error =
        fmt::format("where({}, {}, {})", condition.text, a.error_or_zero(), b.error_or_zero());
  }
  return result;
}

Term piecewise(std::string_view pattern, const Term& a, const Term& b) {
  Term result = joined(pattern, a, b);
  if (!a.is_exact() || !b.is_exact()) {
    result.error = fmt::format("max({}, {})", a.error_or_zero(), b.error_or_zero());
  }
  return result;
}

Term piecewise(std::string_view pattern, const Term& a) {
  Term result = arithmetic(pattern, a, a, a.values.bound);
  result.error = a.error;
  return result;
}

Term smooth(std::string_view pattern, const Term& a) {
  const Term operand = tamed(a);
  Term result = rounded(pattern, operand, operand, operand.values.bound + 2);
  result.error =
      fmt::format("(2 * {} + 8 * eps * (2 + {}))", operand.error_or_zero(), operand.size());
  return result;
}

Term stepped(std::string_view pattern, const Term& a, const Term& b, Values result) {
  Term term = joined(pattern, a, b);
  term.values = result;
  return term;
}

Term comparison(std::string_view pattern, const Term& a, const Term& b) {
  return stepped(pattern, a, b, {Kind::Bool});
}

Term cast(const Term& a, DType dtype) {
  return stepped(fmt::format("{}({{0}})", to_string(dtype)), a, a, stored_as(a.values, dtype));
}

Term tamed(const Term& a) {
  if (a.values.wild) {
    Term finite = choice(comparison("isfinite({0})", a, a), a, literal(1, Kind::Integer));
    finite.values.wild = false;
    return tamed(finite);
  }
  if (a.values.bound <= 1e6) return a;
  Term limited = piecewise("clip({0}, -300, 300)", a);
  limited.values.bound = 300;
  return limited;
}

Values stored_as(Values values, DType dtype) {
  if (dtype == DType::Bool) return {Kind::Bool};
  if (is_float(dtype)) {
    const bool overflows = dtype == DType::F16 && values.bound > 6e4;
    return {Kind::Float, dtype, values.bound * 1.01, values.grain, values.wild || overflows};
  }
  // A negative value wraps to a large one, and an infinite input saturates.
  const bool any = is_unsigned(dtype) || values.kind == Kind::Float;
  return {Kind::Integer, dtype, any ? std::ldexp(1, 8 * size_of(dtype)) : values.bound};
}

}  // namespace ricci::test
