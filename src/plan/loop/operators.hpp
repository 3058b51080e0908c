// Loop IR written as ordinary arithmetic. A C++ number takes the type of the value that it meets.
#pragma once

#include <concepts>
#include <type_traits>

#include "plan/loop/builder.hpp"

namespace ricci::loop {

template <typename T>
concept Operand = std::same_as<T, Value> || std::is_arithmetic_v<T>;

template <typename A, typename B>
concept Operands = Operand<A> && Operand<B> && (std::same_as<A, Value> || std::same_as<B, Value>);

/// `operand`, as a value of the same element type as `model`.
template <Operand T>
Value like(Value model, T operand) {
  if constexpr (std::same_as<T, Value>) {
    return operand;
  } else if (is_float(model.element())) {
    return model.builder->real(static_cast<double>(operand), model.type());
  } else {
    return model.builder->integer(static_cast<std::int64_t>(operand), model.type());
  }
}

template <typename A, typename B>
  requires Operands<A, B>
Value binary(Op op, A a, B b) {
  if constexpr (std::same_as<A, Value>) {
    return a.builder->apply(op, a, like(a, b));
  } else {
    return b.builder->apply(op, like(b, a), b);
  }
}

#define RICCI_BINARY(name, op, first, second) \
  template <typename A, typename B>           \
    requires Operands<A, B>                   \
  Value name(A a, B b) {                      \
    return binary(Op::op, first, second);     \
  }
RICCI_BINARY(operator+, Add, a, b)
RICCI_BINARY(operator-, Sub, a, b)
RICCI_BINARY(operator*, Mul, a, b)
RICCI_BINARY(operator/, Div, a, b)
RICCI_BINARY(operator%, Rem, a, b)
RICCI_BINARY(operator&, And, a, b)
RICCI_BINARY(operator|, Or, a, b)
RICCI_BINARY(operator^, Xor, a, b)
RICCI_BINARY(operator<<, Shl, a, b)
RICCI_BINARY(operator>>, ShrSigned, a, b)
RICCI_BINARY(operator<, Less, a, b)
RICCI_BINARY(operator<=, LessEqual, a, b)
RICCI_BINARY(operator>, Less, b, a)
RICCI_BINARY(operator>=, LessEqual, b, a)
RICCI_BINARY(equal, Equal, a, b)
RICCI_BINARY(not_equal, NotEqual, a, b)
RICCI_BINARY(less_unsigned, LessUnsigned, a, b)
RICCI_BINARY(unordered, Unordered, a, b)
RICCI_BINARY(shr_unsigned, ShrUnsigned, a, b)
RICCI_BINARY(min, Min, a, b)
RICCI_BINARY(max, Max, a, b)
#undef RICCI_BINARY

inline Value operator-(Value a) { return a.builder->apply(Op::Neg, a); }
inline Value operator~(Value a) { return a.builder->apply(Op::Not, a); }
inline Value abs(Value a) { return a.builder->apply(Op::Abs, a); }
inline Value is_nan(Value a) { return unordered(a, a); }
inline Value convert(Value a, Element to) { return a.builder->convert(Op::Convert, a, to); }
inline Value bitcast(Value a, Element to) { return a.builder->convert(Op::Bitcast, a, to); }

template <Operand B, Operand C>
Value fma(Value a, B b, C c) {
  return a.builder->apply(Op::Fma, a, like(a, b), like(a, c));
}

template <typename A, typename B>
  requires Operands<A, B>
Value select(Value condition, A a, B b) {
  if constexpr (std::same_as<A, Value>) {
    return a.builder->apply(Op::Select, condition, a, like(a, b));
  } else {
    return b.builder->apply(Op::Select, condition, like(b, a), b);
  }
}

}  // namespace ricci::loop
