#include "plan/loop/scalar/floats.hpp"

#include <cmath>

namespace ricci::plan::scalar {
namespace {

/// Two halves, each so short that a product of such halves is exact.
Pair halve(Value x) {
  const Value spread = x * by_type(x, 0x1p12 + 1, 0x1p27 + 1);
  const Value high = spread - (spread - x);
  return {high, x - high};
}

}  // namespace

Value sign_bit(Value x) { return to_bits(x) & to_bits(like(x, -0.0)); }

Pair exact_product(Value a, Value b) {
  const Value product = a * b;
  if (can_fuse(a)) return {product, fma(a, b, -product)};
  const Pair x = halve(a);
  const Pair y = halve(b);
  return {product, x.high * y.high - product + x.high * y.low + x.low * y.high + x.low * y.low};
}

Pair exact_sum(Value larger, Value smaller) {
  const Value sum = larger + smaller;
  return {sum, smaller - (sum - larger)};
}

Whole round_product(Value x, double factor, int bias) {
  // Floats of this size are one apart, so the addition rounds.
  const double shift = std::ldexp(1.5, fraction_bits(x)) + bias;
  const Value shifted = factor == 1 ? x + shift : mul_add(x, factor, shift);
  return {shifted - shift, to_bits(shifted)};
}

Value evaluate(const Polynomial& polynomial, Value x) {
  const std::span<const double> terms = is_single(x) ? polynomial.single : polynomial.wide;
  Value sum = like(x, terms.back());
  for (std::size_t i = terms.size() - 1; i-- > 0;) sum = mul_add(sum, x, terms[i]);
  return sum;
}

Value patch(Value usual, Value is_rare, const std::function<Value()>& rare) {
  loop::Builder& builder = *usual.builder;
  const Value result = builder.variable(usual);
  builder.branch(builder.apply(loop::Op::Any, is_rare),
                 [&] { builder.set(result, select(is_rare, rare(), usual)); });
  return builder.get(result);
}

}  // namespace ricci::plan::scalar
