#include "ir/integer.hpp"

#include <algorithm>

#include "core/check.hpp"
#include "ir/philox.hpp"

namespace ricci::ir {
namespace {

IntegerResult add(std::int64_t a, std::int64_t b) {
  IntegerResult result;
  result.wrapped = __builtin_add_overflow(a, b, &result.value);
  return result;
}

IntegerResult subtract(std::int64_t a, std::int64_t b) {
  IntegerResult result;
  result.wrapped = __builtin_sub_overflow(a, b, &result.value);
  return result;
}

IntegerResult multiply(std::int64_t a, std::int64_t b) {
  IntegerResult result;
  result.wrapped = __builtin_mul_overflow(a, b, &result.value);
  return result;
}

IntegerResult floor_divide(std::int64_t a, std::int64_t b) {
  if (b == 0) return {0};
  if (b == -1) return subtract(0, a);
  return {a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0)};
}

std::int64_t floor_modulo(std::int64_t a, std::int64_t b) {
  if (b == 0 || b == -1) return 0;
  const std::int64_t rest = a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

IntegerResult power(std::int64_t base, std::int64_t exponent) {
  const bool odd = exponent % 2 != 0;
  if (exponent < 0) return {base == 1 || base == -1 ? (odd ? base : 1) : 0};
  if (exponent == 0) return {1};
  const IntegerResult root = power(base, exponent / 2);
  const IntegerResult square = multiply(root.value, root.value);
  const IntegerResult result = multiply(square.value, odd ? base : 1);
  return {result.value, root.wrapped || square.wrapped || result.wrapped};
}

std::int64_t shift_right(std::int64_t a, std::int64_t by) {
  return a >> (by < 0 || by > 63 ? 63 : by);
}

IntegerResult shift_left(std::int64_t a, std::int64_t by) {
  if (by < 0 || by > 63) return {0, by > 0 && a != 0};
  const auto shifted = static_cast<std::int64_t>(static_cast<std::uint64_t>(a) << by);
  return {shifted, (shifted >> by) != a};
}

std::int64_t exact(IntegerResult result) {
  if (result.wrapped) throw Overflow();
  return result.value;
}

}  // namespace

std::int64_t exact_add(std::int64_t a, std::int64_t b) { return exact(add(a, b)); }
std::int64_t exact_subtract(std::int64_t a, std::int64_t b) { return exact(subtract(a, b)); }
std::int64_t exact_multiply(std::int64_t a, std::int64_t b) { return exact(multiply(a, b)); }
std::int64_t divide_down(std::int64_t a, std::int64_t b) { return exact(floor_divide(a, b)); }

IntegerResult evaluate_integer(Op op, std::int64_t a, std::int64_t b) {
  // clang-format off
  switch (op) {
    case Op::Neg: return subtract(0, a);
    case Op::Abs: return a < 0 ? subtract(0, a) : IntegerResult{a};
    case Op::Sign: return {std::clamp<std::int64_t>(a, -1, 1)};
    case Op::Relu: return {std::max<std::int64_t>(a, 0)};
    case Op::Add: return add(a, b);
    case Op::Sub: return subtract(a, b);
    case Op::Mul: return multiply(a, b);
    case Op::FloorDiv: return floor_divide(a, b);
    case Op::Mod: return {floor_modulo(a, b)};
    case Op::Pow: return power(a, b);
    case Op::Min: return {std::min(a, b)};
    case Op::Max: return {std::max(a, b)};
    case Op::StopGradient: return {a};
    case Op::BitAnd: return {a & b};
    case Op::BitOr: return {a | b};
    case Op::BitXor: return {a ^ b};
    case Op::Philox: return {philox(a, b)};
    case Op::Shl: return shift_left(a, b);
    case Op::Shr: return {shift_right(a, b)};
    default: broken("an operation on integers is one that they have");
  }
  // clang-format on
}

}  // namespace ricci::ir
