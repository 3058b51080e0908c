#include "plan/codegen/rows/monoid.hpp"

#include <array>
#include <limits>

#include "plan/loop/scalar/floats.hpp"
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

Value product_where_zero_wins(Value a, Value b) {
  return select(equal(a, 0) | equal(b, 0), 0, a * b);
}

}  // namespace

Monoid::Monoid(const Scan& scan, const Target& target)
    : dtype_(is_float(scan.term->type) && !target.is_gpu() ? DType::F64 : scan.term->type) {
  if (scan.reducer == ir::Reducer::Product) {
    kind_ = is_float(dtype_) ? Kind::ScaledProduct : Kind::Product;
  } else if (scan.reducer == ir::Reducer::Sum) {
    kind_ = scan.factor ? Kind::Recurrence : Kind::Sum;
  } else {
    kind_ = scan.reducer == ir::Reducer::Max ? Kind::Max : Kind::Min;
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
  if (!is_float(dtype_)) {
    using Limits = std::numeric_limits<std::int64_t>;
    if (kind_ == Kind::Max) return {builder.integer(Limits::min(), type)};
    if (kind_ == Kind::Min) return {builder.integer(Limits::max(), type)};
    return {builder.integer(kind_ == Kind::Sum ? 0 : 1, type)};
  }
  const auto real = [&](double value) { return builder.real(value, type); };
  if (kind_ == Kind::Product) return {real(1)};
  if (kind_ == Kind::ScaledProduct) return {real(1), real(0)};
  if (kind_ == Kind::Max) return {real(-scalar::kInfinity)};
  if (kind_ == Kind::Min) return {real(scalar::kInfinity)};
  if (kind_ == Kind::Recurrence) return {real(0), real(1)};
  return {real(-0.0)};
}

State Monoid::lift(State values) const {
  const bool is_widened = values.front().element() != element();
  for (Value& value : values) value = convert(value, element());
  const Value x = values.front();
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
  if (kind_ != Kind::Recurrence) {
    const ir::Op op = kind_ == Kind::Max ? ir::Op::Max : ir::Op::Min;
    return {emit_operation(op, std::array{earlier[0], later[0]})};
  }
  return {product_where_zero_wins(earlier[0], later[1]) + later[0],
          product_where_zero_wins(earlier[1], later[1])};
}

Value Monoid::result(const State& state) const {
  return kind_ == Kind::ScaledProduct ? unscale(state[0], state[1]) : state[0];
}

State choose(Value condition, const State& a, const State& b) {
  State chosen;
  for (std::size_t n = 0; n < a.size(); ++n) chosen.push_back(select(condition, a[n], b[n]));
  return chosen;
}

}  // namespace ricci::plan::rows
