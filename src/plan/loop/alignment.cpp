#include "plan/loop/alignment.hpp"

#include <algorithm>
#include <bit>

namespace ricci::loop {

std::uint8_t zero_bits_of(const Instruction& instruction, std::span<const Instruction> code,
                          std::span<const std::uint8_t> earlier) {
  constexpr std::int64_t kMost = 16;
  const auto& [op, type, operands, immediate] = instruction;
  const auto [a, b, c] = operands;
  if (type.element != Element::I32 && type.element != Element::I64) return 0;
  switch (op) {
    case Op::Constant:
      return std::countr_zero(static_cast<std::uint64_t>(immediate | 1 << kMost));
    case Op::Add:
    case Op::Sub:
    case Op::Min:
    case Op::Max:
      return std::min(earlier[a], earlier[b]);
    case Op::Mul:
      return std::min<std::int64_t>(earlier[a] + earlier[b], kMost);
    case Op::Shl:
      return std::min(earlier[a] + (code[b].op == Op::Constant ? code[b].immediate & 31 : 0),
                      kMost);
    case Op::And:
      return std::max(earlier[a], earlier[b]);
    case Op::Neg:
    case Op::Convert:
      return earlier[a];
    case Op::Select:
      return std::min(earlier[b], earlier[c]);
    case Op::Loop:
      return std::min(earlier[a], earlier[c]);
    default:
      return 0;
  }
}

}  // namespace ricci::loop
