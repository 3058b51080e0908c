#include "plan/loop/scalar/dot.hpp"

#include <algorithm>

#include "plan/loop/operators.hpp"

namespace ricci::plan {

using loop::Element;
using loop::Value;

Value add_dot_product(Factor factor, Value left, Value right, Value sums, bool zero_wins) {
  loop::Builder& builder = *sums.builder;
  const Target& target = builder.target();
  const int lanes = std::max({left.lanes(), right.lanes(), sums.lanes()});
  if (bits_of(sums.element()) > 32) {
    const Value zero = builder.integer(0, {Element::I32, lanes});
    return sums + convert(add_dot_product(factor, left, right, zero), sums.element());
  }
  if (!zero_wins && lanes >= 4 && 4 * lanes <= target.vector_bytes &&
      std::ranges::count(target.matrices, factor, &MatrixInstruction::factor) > 0) {
    return builder.matrix_product(factor, builder.broadcast(left, lanes),
                                  builder.broadcast(right, lanes), builder.broadcast(sums, lanes));
  }

  const int bits = 32 / dot_product(factor).depth;
  const auto part = [&](Value word, int low, bool is_unsigned) {
    if (factor == Factor::BF16)
      return bitcast(low == 0 ? word << bits : word & -(1 << bits), Element::F32);
    const Value top = word << (32 - bits - low);
    return is_unsigned ? shr_unsigned(top, 32 - bits) : top >> (32 - bits);
  };
  for (int low = 0; low < 32; low += bits) {
    const Value a = builder.broadcast(part(left, low, factor == Factor::U8ByI8), lanes);
    const Value more = sums + a * part(right, low, false);
    sums = zero_wins ? select(equal(a, 0), sums, more) : more;
  }
  return sums;
}

}  // namespace ricci::plan
