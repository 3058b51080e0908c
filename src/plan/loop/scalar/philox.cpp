// `ir::philox` as loop IR.
#include "ir/philox.hpp"

#include <array>

#include "plan/loop/operators.hpp"
#include "plan/loop/scalar/arithmetic.hpp"

namespace ricci::plan::scalar {
namespace {

using loop::Element;

/// A word is the low half of its value, and what lies above may be anything.
Value widened(Value word) {
  if (word.element() == Element::I64) return word & 0xFFFFFFFF;
  return word.builder->convert(loop::Op::ZeroExtend, word, Element::I64);
}

std::array<Value, 2> words_of(Value x, Element holder) {
  return {convert(x, holder), convert(shr_unsigned(x, 32), holder)};
}

}  // namespace

Value philox(Value key, Value position) {
  // A CPU's widening multiply takes its 32-bit words from 64-bit lanes. Leaving them there saves
  // all the shuffles.
  const Element holder = key.builder->target().is_gpu() ? Element::I32 : Element::I64;
  const auto [low, high] = words_of(position, holder);
  const std::array<Value, 2> keys = words_of(key, holder);
  std::array<Value, 4> x = {low, high, like(low, 0), like(low, 0)};
  for (std::uint32_t round = 0; round < ir::kPhiloxRounds; ++round) {
    const auto key_word = [&](int n) { return keys[n] + round * ir::kPhiloxKeySteps[n]; };
    const auto a = words_of(widened(x[0]) * ir::kPhiloxMultipliers[0], holder);
    const auto b = words_of(widened(x[2]) * ir::kPhiloxMultipliers[1], holder);
    x = {b[1] ^ (x[1] ^ key_word(0)), b[0], a[1] ^ (x[3] ^ key_word(1)), a[0]};
  }
  return (convert(x[1], Element::I64) << 32) | widened(x[0]);
}

}  // namespace ricci::plan::scalar
