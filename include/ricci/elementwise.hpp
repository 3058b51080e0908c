// Element-wise functions and operators. Operands broadcast as in NumPy, and numbers are weak.
#pragma once

#include <concepts>
#include <optional>

#include "ricci/export.hpp"
#include "ricci/formula.hpp"
#include "ricci/tensor.hpp"

// clang-format off

/// X(name, definition) for each `Tensor name(const Tensor& a)`.
#define RICCI_UNARY_FUNCTIONS(X)                                                                   \
  X(negative, "-a")        X(positive, "+a")        X(logical_not, "!bool(a)")                     \
  X(abs, "abs(a)")         X(abs2, "abs2(a)")       X(sign, "sign(a)")                             \
  X(floor, "floor(a)")     X(ceil, "ceil(a)")       X(round, "round(a)")   X(trunc, "trunc(a)")    \
  X(sqrt, "sqrt(a)")       X(rsqrt, "rsqrt(a)")     X(cbrt, "cbrt(a)")                             \
  X(exp, "exp(a)")         X(exp2, "exp2(a)")       X(expm1, "expm1(a)")                           \
  X(log, "log(a)")         X(log2, "log2(a)")       X(log10, "log10(a)")   X(log1p, "log1p(a)")    \
  X(sin, "sin(a)")         X(cos, "cos(a)")         X(tan, "tan(a)")                               \
  X(asin, "asin(a)")       X(acos, "acos(a)")       X(atan, "atan(a)")                             \
  X(sinh, "sinh(a)")       X(cosh, "cosh(a)")       X(tanh, "tanh(a)")                             \
  X(asinh, "asinh(a)")     X(acosh, "acosh(a)")     X(atanh, "atanh(a)")                           \
  X(erf, "erf(a)")         X(erfc, "erfc(a)")       X(erfcx, "erfcx(a)")   X(erfinv, "erfinv(a)")  \
  X(isnan, "isnan(a)")     X(isinf, "isinf(a)")     X(isfinite, "isfinite(a)")                     \
  X(relu, "relu(a)")       X(sigmoid, "sigmoid(a)") X(softplus, "softplus(a)")                     \
  X(gelu, "gelu(a)")       X(silu, "silu(a)")       X(stop_gradient, "stop_gradient(a)")           \
  X(real, "real(a)")       X(imag, "imag(a)")       X(conj, "conj(a)")     X(angle, "angle(a)")    \
  X(bitwise_not, "bitxor(a, -1)")

/// X(name, definition) for each `Tensor name(const Operand& a, const Operand& b)` that has a twin
/// `void name_in_place(const Tensor& a, const Operand& b)`.
#define RICCI_ARITHMETIC_FUNCTIONS(X)                                                              \
  X(add, "a + b")                X(subtract, "a - b")          X(multiply, "a * b")                \
  X(divide, "a / b")             X(floor_divide, "a // b")     X(remainder, "a % b")               \
  X(pow, "a ^ b")                X(left_shift, "shl(a, b)")    X(right_shift, "shr(a, b)")         \
  X(bitwise_and, "bitand(a, b)") X(bitwise_or, "bitor(a, b)")  X(bitwise_xor, "bitxor(a, b)")

/// X(name, definition) for each `Tensor name(const Operand& a, const Operand& b)`.
#define RICCI_BINARY_FUNCTIONS(X)                                                                  \
  RICCI_ARITHMETIC_FUNCTIONS(X)                                                                    \
  X(equal, "a == b")             X(less, "a < b")              X(less_equal, "a <= b")             \
  X(not_equal, "a != b")         X(greater, "a > b")           X(greater_equal, "a >= b")          \
  X(logical_and, "bool(a) && bool(b)")                         X(minimum, "min(a, b)")             \
  X(logical_or, "bool(a) || bool(b)")                          X(maximum, "max(a, b)")             \
  X(logical_xor, "bool(a) != bool(b)")                                                             \
  X(atan2, "atan2(a, b)")        X(hypot, "hypot(a, b)")       X(complex, "complex(a, b)")

// clang-format on

namespace ricci {

// The four `bitwise_` functions give bools for bools, as in NumPy.

#define RICCI_DECLARE(name, definition) RICCI_API Tensor name(const Tensor& a);
RICCI_UNARY_FUNCTIONS(RICCI_DECLARE)
#undef RICCI_DECLARE

#define RICCI_DECLARE(name, definition) RICCI_API Tensor name(const Operand& a, const Operand& b);
RICCI_BINARY_FUNCTIONS(RICCI_DECLARE)
#undef RICCI_DECLARE

#define RICCI_DECLARE(name, definition) \
  RICCI_API void name##_in_place(const Tensor& a, const Operand& b);
RICCI_ARITHMETIC_FUNCTIONS(RICCI_DECLARE)
#undef RICCI_DECLARE

/// `a` where `condition` is not zero, and `b` elsewhere.
RICCI_API Tensor where(const Operand& condition, const Operand& a, const Operand& b);

/// `x` held between the bounds that are given.
RICCI_API Tensor clip(const Tensor& x, const std::optional<Operand>& low,
                      const std::optional<Operand>& high = {});

/// Two tensors, or a tensor and a number in either order.
template <typename A, typename B>
concept TensorOperands =
    (std::same_as<A, Tensor> && std::convertible_to<B, Operand> && !Adapted<B>) ||
    (std::same_as<B, Tensor> && std::convertible_to<A, Operand> && !Adapted<A>);

#define RICCI_OPERATOR(symbol, name)                   \
  template <typename A, typename B>                    \
    requires TensorOperands<A, B>                      \
  Tensor operator symbol(const A& a, const B& b) {     \
    return ricci::name(Operand(a), Operand(b));        \
  }                                                    \
  /* A temporary array must be kept. */                \
  template <Adapted A, std::same_as<Tensor> B>         \
  Tensor operator symbol(A&& a, const B& b) {          \
    return ricci::name(Tensor(std::forward<A>(a)), b); \
  }                                                    \
  template <std::same_as<Tensor> A, Adapted B>         \
  Tensor operator symbol(const A& a, B&& b) {          \
    return ricci::name(a, Tensor(std::forward<B>(b))); \
  }
#define RICCI_OPERATOR_AND_UPDATE(symbol, update, name)                       \
  RICCI_OPERATOR(symbol, name)                                                \
  inline const Tensor& operator update(const Tensor & a, const Operand & b) { \
    name##_in_place(a, b);                                                    \
    return a;                                                                 \
  }
RICCI_OPERATOR_AND_UPDATE(+, +=, add)
RICCI_OPERATOR_AND_UPDATE(-, -=, subtract)
RICCI_OPERATOR_AND_UPDATE(*, *=, multiply)
RICCI_OPERATOR_AND_UPDATE(/, /=, divide)
RICCI_OPERATOR_AND_UPDATE(%, %=, remainder)
RICCI_OPERATOR_AND_UPDATE(&, &=, bitwise_and)
RICCI_OPERATOR_AND_UPDATE(|, |=, bitwise_or)
RICCI_OPERATOR_AND_UPDATE(^, ^=, bitwise_xor)
RICCI_OPERATOR_AND_UPDATE(<<, <<=, left_shift)
RICCI_OPERATOR_AND_UPDATE(>>, >>=, right_shift)
RICCI_OPERATOR(==, equal)
RICCI_OPERATOR(!=, not_equal)
RICCI_OPERATOR(<, less)
RICCI_OPERATOR(<=, less_equal)
RICCI_OPERATOR(>, greater)
RICCI_OPERATOR(>=, greater_equal)
RICCI_OPERATOR(&&, logical_and)
RICCI_OPERATOR(||, logical_or)
#undef RICCI_OPERATOR_AND_UPDATE
#undef RICCI_OPERATOR

inline Tensor operator-(const Tensor& a) { return negative(a); }
inline Tensor operator+(const Tensor& a) { return positive(a); }
inline Tensor operator!(const Tensor& a) { return logical_not(a); }
inline Tensor operator~(const Tensor& a) { return bitwise_not(a); }

}  // namespace ricci
