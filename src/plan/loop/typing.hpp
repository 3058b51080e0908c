// The types that instructions take and give. A violation is an InternalError.
#pragma once

#include <cstdint>
#include <span>

#include "plan/loop/kernel.hpp"

namespace ricci::loop {

constexpr int kMostLanes = 64;

constexpr bool is_arithmetic(Element element) {
  return element != Element::Bool && element != Element::F16;
}

/// The low bits of `value`, sign-extended; a Bool is 0 or 1.
constexpr std::int64_t wrap(std::int64_t value, Element element) {
  if (element == Element::Bool) return value & 1;
  const int spare = 64 - bits_of(element);
  return (value << spare) >> spare;
}

/// The low bits of `value`, zero-extended.
constexpr std::uint64_t unsigned_value(std::int64_t value, Element element) {
  return static_cast<std::uint64_t>(value) & (~std::uint64_t{0} >> (64 - bits_of(element)));
}

/// These two are for the operations from Add to All.
int operand_count(Op op);
Type result_type(Op op, std::span<const Element> operands, int lanes);

void check_lanes(int lanes);
void check_conversion(Op op, Element from, Element to);
void check_access(Type value, Type offset);

}  // namespace ricci::loop
