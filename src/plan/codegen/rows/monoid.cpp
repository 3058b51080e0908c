#include "plan/codegen/rows/monoid.hpp"

#include "core/check.hpp"
#include "plan/loop/scalar/floats.hpp"
#include "plan/loop/scalar/functions.hpp"
#include "plan/loop/scalar/operations.hpp"

namespace ricci::plan::rows {
namespace {

using loop::Value;

/// The base of a scaled product's exponent. The fraction lies between it and its inverse, so the
/// product of two fractions is still a normal number.
double base_for(Value x) { return scalar::by_type(x, 0x1p60, 0x1p500); }

/// Moves the fraction by one power of the base, if it lies outside its range.
State rescale(Value fraction, Value exponent) {
  const double base = base_for(fraction);
  const Value is_large = abs(fraction) > base;
  const Value is_small = abs(fraction) < 1 / base;
  const Value one = like(fraction, 1);
  return {fraction * select(is_large, 1 / base, select(is_small, base, one)),
          select(is_large, exponent + 1, select(is_small, exponent - 1, exponent))};
}

Value unscale(Value fraction, Value exponent) {
  // So many powers take any fraction out of the range of its type.
  constexpr int kMostPowers = 4;
  const double base = base_for(fraction);
  const Value power = select(exponent > 0, like(fraction, base), 1 / base);
  for (int n = 0; n < kMostPowers; ++n) fraction = fraction * select(abs(exponent) > n, power, 1);
  return fraction;
}

State add_exponentials(const State& a, const State& b) {
  // Equal infinities have no difference. A NaN goes into the sum, and stays there.
  const Value weight = scalar::exp(select(equal(a[0], b[0]), 0, -abs(a[0] - b[0])));
  const Value is_first = a[0] > b[0];
  return {select(is_first, a[0], b[0]),
          select(is_first, b[1], a[1]) * weight + select(is_first, a[1], b[1])};
}

Value product_where_zero_wins(Value a, Value b) {
  return select(equal(a, 0) | equal(b, 0), 0, a * b);
}

}  // namespace

Monoid::Monoid(const ir::Statement& statement, bool has_factor, const Target& target)
    : dtype_(is_float(statement.body->type) && !target.is_gpu() ? DType::F64
                                                                : statement.body->type) {
  if (statement.reducer == ir::Reducer::Product) {
    kind_ = is_float(dtype_) ? Kind::ScaledProduct : Kind::Product;
  } else if (statement.reducer == ir::Reducer::LogSumExp) {
    kind_ = Kind::LogSumExp;
  } else {
    ensure(statement.reducer == ir::Reducer::Sum, "no scan has this reducer");
    kind_ = has_factor ? Kind::Recurrence : Kind::Sum;
  }
}

Monoid Monoid::unscaled() const {
  Monoid plain = *this;
  if (kind_ == Kind::ScaledProduct) plain.kind_ = Kind::Product;
  return plain;
}

loop::Element Monoid::element() const { return stored_element(dtype_); }

State Monoid::identity(loop::Builder& builder, int lanes) const {
  const loop::Type type = {element(), lanes};
  if (!is_float(dtype_)) return {builder.integer(kind_ == Kind::Sum ? 0 : 1, type)};
  const auto real = [&](double value) { return builder.real(value, type); };
  if (kind_ == Kind::Product) return {real(1)};
  if (kind_ == Kind::ScaledProduct) return {real(1), real(0)};
  if (kind_ == Kind::LogSumExp) return {real(-scalar::kInfinity), real(0)};
  if (kind_ == Kind::Recurrence) return {real(0), real(1)};
  return {real(-0.0)};
}

State Monoid::lift(State values) const {
  const bool is_widened = values.front().element() != element();
  for (Value& value : values) value = convert(value, element());
  const Value x = values.front();
  if (kind_ == Kind::LogSumExp) return {x, like(x, 1)};
  if (kind_ != Kind::ScaledProduct) return values;
  if (is_widened) return {x, like(x, 0)};
  const State nearer = rescale(x, like(x, 0));
  return rescale(nearer[0], nearer[1]);
}

State Monoid::resume(const State& carry) const {
  return std::ssize(carry) > parts() ? State{unscale(carry[0], carry[1])} : carry;
}

State Monoid::combine(const State& earlier, const State& later) const {
  if (kind_ == Kind::Sum) return {earlier[0] + later[0]};
  if (kind_ == Kind::Product) return {earlier[0] * later[0]};
  if (kind_ == Kind::ScaledProduct) return rescale(earlier[0] * later[0], earlier[1] + later[1]);
  if (kind_ == Kind::LogSumExp) return add_exponentials(earlier, later);
  return {product_where_zero_wins(earlier[0], later[1]) + later[0],
          product_where_zero_wins(earlier[1], later[1])};
}

Value Monoid::result(const State& state) const {
  if (kind_ == Kind::ScaledProduct) return unscale(state[0], state[1]);
  return kind_ == Kind::LogSumExp ? state[0] + scalar::log(state[1]) : state[0];
}

State choose(Value condition, const State& a, const State& b) {
  State chosen;
  for (std::size_t n = 0; n < a.size(); ++n) chosen.push_back(select(condition, a[n], b[n]));
  return chosen;
}

}  // namespace ricci::plan::rows
