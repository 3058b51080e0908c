#include "plan/loop/fold.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "plan/loop/narrow.hpp"
#include "plan/loop/typing.hpp"

namespace ricci::loop {
namespace {

using std::int64_t;
using std::uint64_t;

bool is_commutative(Op op) {
  return op == Op::Add || op == Op::Mul || op == Op::Min || op == Op::Max || op == Op::And ||
         op == Op::Or || op == Op::Xor || op == Op::Equal || op == Op::NotEqual;
}

int64_t plus(int64_t a, int64_t b) { return static_cast<int64_t>(static_cast<uint64_t>(a) + b); }
int64_t minus(int64_t a, int64_t b) { return static_cast<int64_t>(static_cast<uint64_t>(a) - b); }
int64_t times(int64_t a, int64_t b) { return static_cast<int64_t>(static_cast<uint64_t>(a) * b); }

/// An undefined case, which can stand in code that never runs, gives 0.
int64_t evaluate(Op op, int64_t a, int64_t b, Element element) {
  const bool shift_fits = b >= 0 && b < bits_of(element);
  // clang-format off
  switch (op) {
    case Op::Add: return plus(a, b);
    case Op::Sub: return minus(a, b);
    case Op::Mul: return times(a, b);
    case Op::Div: return b == 0 || b == -1 ? times(a, b) : a / b;
    case Op::Rem: return b == 0 || b == -1 ? 0 : a % b;
    case Op::Neg: return minus(0, a);
    case Op::Abs: return a < 0 ? minus(0, a) : a;
    case Op::Min: return std::min(a, b);
    case Op::Max: return std::max(a, b);
    case Op::And: return a & b;
    case Op::Or: return a | b;
    case Op::Xor: return a ^ b;
    case Op::Not: return ~a;
    case Op::Shl: return shift_fits ? a << b : 0;
    case Op::ShrSigned: return shift_fits ? a >> b : 0;
    case Op::ShrUnsigned: return shift_fits ? static_cast<int64_t>(unsigned_value(a, element) >> b) : 0;
    case Op::Equal: return a == b ? 1 : 0;
    case Op::NotEqual: return a != b ? 1 : 0;
    case Op::Less: return a < b ? 1 : 0;
    case Op::LessEqual: return a <= b ? 1 : 0;
    case Op::LessUnsigned: return unsigned_value(a, element) < unsigned_value(b, element) ? 1 : 0;
    default: return a;  // Any and All
  }
  // clang-format on
}

Value add_constant(Value value, int64_t constant) {
  return value.builder->apply(Op::Add, value, value.builder->integer(constant, value.type()));
}

Value fold_add(Value a, Value b) {
  const Sum left = split(a);
  const Sum right = split(b);
  const int64_t constant = plus(left.constant, right.constant);
  if (!right.rest) {
    if (right.constant == 0) return a;
    return left.constant == 0 ? Value{} : add_constant(left.rest, constant);
  }
  if (left.constant == 0 && right.constant == 0) return {};
  return add_constant(a.builder->apply(Op::Add, left.rest, right.rest), constant);
}

Value fold_subtract(Value a, Value b) {
  Builder& builder = *a.builder;
  const Sum left = split(a);
  const Sum right = split(b);
  const int64_t constant = minus(left.constant, right.constant);
  if (left.rest.id == right.rest.id) return builder.integer(constant, a.type());
  if (!right.rest) return add_constant(left.rest, constant);
  if (!left.rest) return add_constant(builder.apply(Op::Neg, right.rest), constant);
  if (left.constant != 0 || right.constant != 0) {
    return add_constant(builder.apply(Op::Sub, left.rest, right.rest), constant);
  }
  if (op_of(a) == Op::Add) {
    if (operand_of(a, 0).id == b.id) return operand_of(a, 1);
    if (operand_of(a, 1).id == b.id) return operand_of(a, 0);
  }
  return {};
}

Value fold_multiply(Value a, Value b) {
  const auto factor = b.as_integer();
  if (!factor) return {};
  if (*factor == 0) return b;
  if (*factor == 1) return a;
  Builder& builder = *a.builder;
  if (const Sum sum = split(a); sum.constant != 0) {
    return add_constant(builder.apply(Op::Mul, sum.rest, b), times(sum.constant, *factor));
  }
  if (op_of(a) == Op::Mul && operand_of(a, 1).as_integer()) {
    return builder.apply(Op::Mul, operand_of(a, 0), builder.apply(Op::Mul, operand_of(a, 1), b));
  }
  return {};
}

Value fold_negate(Value a) {
  if (op_of(a) == Op::Neg) return operand_of(a, 0);
  const Sum sum = split(a);
  if (sum.constant == 0) return {};
  return add_constant(a.builder->apply(Op::Neg, sum.rest), minus(0, sum.constant));
}

Value fold_bitwise(Op op, Value a, Value b) {
  if (a.id == b.id) return op == Op::Xor ? a.builder->integer(0, a.type()) : a;
  const auto constant = b.as_integer();
  if (constant == 0) return op == Op::And ? b : a;
  if (constant != wrap(-1, a.element())) return {};
  if (op == Op::Xor) return a.builder->apply(Op::Not, a);
  return op == Op::And ? a : b;
}

Value fold_select(Value condition, Value a, Value b) {
  if (const auto known = condition.as_integer()) return *known != 0 ? a : b;
  if (a.id == b.id) return a;
  if (a.element() != Element::Bool) return {};
  if (b.as_integer() == 0) return a.builder->apply(Op::And, condition, a);
  if (a.as_integer() == 1) return a.builder->apply(Op::Or, condition, b);
  return {};
}

/// At least one operand is not a constant.
Value fold_integers(Op op, Value a, Value b, Type type) {
  switch (op) {
    case Op::Add:
      return fold_add(a, b);
    case Op::Sub:
      return fold_subtract(a, b);
    case Op::Mul:
      return fold_multiply(a, b);
    case Op::Neg:
      return fold_negate(a);
    case Op::Div:
      return b.as_integer() == 1 ? a : Value{};
    case Op::Rem:
      return b.as_integer() == 1 ? a.builder->integer(0, type) : Value{};
    case Op::And:
    case Op::Or:
    case Op::Xor:
      return fold_bitwise(op, a, b);
    case Op::Not:
      return op_of(a) == Op::Not ? operand_of(a, 0) : Value{};
    case Op::Shl:
    case Op::ShrSigned:
    case Op::ShrUnsigned:
      return b.as_integer() == 0 ? a : Value{};
    case Op::Any:
    case Op::All:
      return uniform_lane(a);
    default:
      if (op < Op::Equal) return {};
      if (a.id != b.id) return op <= Op::LessEqual ? compared_narrow(op, a, b) : Value{};
      return a.builder->integer(evaluate(op, 0, 0, a.element()), type);
  }
}

/// Only from F32 or F64, since a float constant could not keep every NaN's bits.
Value bits_of_constant(Value value, Type type) {
  const auto real = value.as_real();
  if (!real || value.element() == Element::F16) return {};
  const int64_t bits = value.element() == Element::F64
                           ? std::bit_cast<int64_t>(*real)
                           : std::bit_cast<std::int32_t>(static_cast<float>(*real));
  return value.builder->integer(bits, type);
}

/// Only where no rounding is involved.
Value convert_constant(Value value, Type type) {
  Builder& builder = *value.builder;
  constexpr int64_t kExactInF32 = 1 << 24;
  if (const auto integer = value.as_integer()) {
    if (!is_float(type.element)) return builder.integer(*integer, type);
    const bool is_exact = *integer >= -kExactInF32 && *integer <= kExactInF32;
    return is_exact ? builder.real(static_cast<double>(*integer), type) : Value{};
  }
  const auto real = value.as_real();
  if (!real || value.element() == Element::F16) return {};
  const bool is_exact = type.element == Element::F64 ||
                        (type.element == Element::F32 && static_cast<float>(*real) == *real);
  return is_exact ? builder.real(*real, type) : Value{};
}

}  // namespace

Op op_of(Value value) { return value.builder->instruction(value).op; }

Value operand_of(Value value, int position) {
  return {value.builder, value.builder->instruction(value).operands[position]};
}

Sum split(Value value) {
  if (const auto constant = value.as_integer()) return {{}, *constant};
  if (op_of(value) == Op::Add) {
    if (const auto constant = operand_of(value, 1).as_integer()) {
      return {operand_of(value, 0), *constant};
    }
  }
  return {value, 0};
}

Value fold(Operation& operation, Type type) {
  const Op op = operation.op;
  auto& [a, b, c] = operation.operands;
  if (op == Op::Select) return fold_select(a, b, c);
  if ((op == Op::Min || op == Op::Max) && a.id == b.id) return a;
  if (is_float(a.element())) {
    const auto real = op == Op::Neg || op == Op::Abs ? a.as_real() : std::nullopt;
    return real ? a.builder->real(op == Op::Neg ? -*real : std::abs(*real), type) : Value{};
  }
  if (const auto left = a.as_integer()) {
    if (const auto right = b ? b.as_integer() : 0) {
      return a.builder->integer(evaluate(op, *left, *right, a.element()), type);
    }
    if (is_commutative(op)) std::swap(a, b);
  }
  return fold_integers(op, a, b, type);
}

Value fold_conversion(Op op, Value value, Element to) {
  Builder& builder = *value.builder;
  const Type type = {to, value.lanes()};
  const Op source = op_of(value);
  if (source == Op::Bitcast && op == Op::Bitcast) {
    return builder.convert(op, operand_of(value, 0), to);
  }
  if (op == Op::Bitcast && source == Op::Constant) return bits_of_constant(value, type);
  if (op == Op::ZeroExtend && source == Op::Constant) {
    const int64_t constant = builder.instruction(value).immediate;
    return builder.integer(static_cast<int64_t>(unsigned_value(constant, value.element())), type);
  }
  if (op != Op::Convert) return {};
  if (source == Op::Convert || source == Op::ZeroExtend) {
    // Widening keeps the value, so a later conversion can start from the narrow type.
    const Value narrow = operand_of(value, 0);
    const bool widened = is_float(narrow.element()) == is_float(value.element()) &&
                         bits_of(narrow.element()) < bits_of(value.element());
    if (widened && narrow.element() == to) return narrow;
    if (widened && source == Op::Convert && !is_float(narrow.element())) {
      return builder.convert(op, narrow, to);
    }
  }
  if (const Value narrow = narrowed(value, to)) return narrow;
  return convert_constant(value, type);
}

Value uniform_lane(Value value) {
  if (value.lanes() == 1) return value;
  const Type type = {value.element(), 1};
  if (const auto integer = value.as_integer()) return value.builder->integer(*integer, type);
  if (const auto real = value.as_real()) return value.builder->real(*real, type);
  return op_of(value) == Op::Broadcast ? operand_of(value, 0) : Value{};
}

}  // namespace ricci::loop
