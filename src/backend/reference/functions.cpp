#include "backend/reference/functions.hpp"

#include <cmath>
#include <limits>
#include <numbers>

#include "core/check.hpp"

namespace ricci::backend::reference {
namespace {

using ir::Op;

/// What is made of several steps is computed in this, so that their roundings do not show.
using Wide = long double;

constexpr Wide kRootOfPi = 1 / std::numbers::inv_sqrtpi_v<Wide>;
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// NaN wins, and -0 is less than 0.
double maximum(double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return kNan;
  return a > b || (a == b && !std::signbit(a)) ? a : b;
}

/// It has the sign of `b`.
template <typename T>
T floor_modulo(T a, T b) {
  const T rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(T{0}, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

/// Agrees with `floor_modulo`, which the floor of a rounded quotient would not: 1 // 0.1 is 9.
template <typename T>
T floor_divide(T a, T b) {
  if (b == 0) return a / b;
  const T rest = std::fmod(a, b);
  const T whole = std::nearbyint((a - rest) / b);
  const T quotient = rest != 0 && (rest < 0) != (b < 0) ? whole - 1 : whole;
  return quotient == 0 ? std::copysign(T{0}, a / b) : quotient;
}

Wide scaled_erfc(Wide x) {
  constexpr Wide kFar = 25;
  if (x < -kFar - 2) return std::numeric_limits<Wide>::infinity();
  if (!(x > kFar)) {
    const Wide square = x * x;
    return std::exp(square) * (1 + std::fma(x, x, -square)) * std::erfc(x);
  }
  // The asymptotic series, whose terms shrink 50 times or more at each of these steps.
  Wide term = 1;
  Wide sum = 1;
  for (int n = 1; n <= 12; ++n) {
    term *= -(2 * n - 1) / (2 * x * x);
    sum += term;
  }
  return sum / x / kRootOfPi;
}

/// Newton's method, on erf near 0 and on the logarithm of erfc in the tails. Both are concave, so
/// the steps close in from one side.
Wide inverse_erf(Wide y) {
  const Wide size = std::abs(y);
  if (!(size < 1)) return size == 1 ? y * std::numeric_limits<Wide>::infinity() : kNan;
  const bool in_tail = size > 0.5;
  Wide x = in_tail ? std::sqrt(-std::log(1 - size)) : 0;
  for (int step = 0; step < 8; ++step) {
    const Wide error = in_tail ? std::log(std::erfc(x) / (1 - size)) * std::erfc(x)  //
                               : size - std::erf(x);
    x += error * std::exp(x * x) * kRootOfPi / 2;
  }
  return std::copysign(x, y);
}

Wide sigmoid(Wide x) { return x < 0 ? std::exp(x) / (1 + std::exp(x)) : 1 / (1 + std::exp(-x)); }

Wide softplus(Wide x) { return (x > 0 ? x : 0) + std::log1p(std::exp(-std::abs(x))); }

/// `x` times a gate that falls to 0 faster than `x` grows, so that the limit at -inf is -0.
Wide gated(Wide x, Wide gate) { return gate == 0 ? -Wide{0} : x * gate; }

Wide evaluate_wide(Op op, Wide a) {
  // clang-format off
  switch (op) {
    case Op::Rsqrt: return 1 / std::sqrt(a);
    case Op::Cbrt: return std::cbrt(a);
    case Op::Log10: return std::log10(a);
    case Op::Sinh: return std::sinh(a);
    case Op::Cosh: return std::cosh(a);
    case Op::Tanh: return std::tanh(a);
    case Op::Asinh: return std::asinh(a);
    case Op::Acosh: return std::acosh(a);
    case Op::Atanh: return std::atanh(a);
    case Op::Erfc: return std::erfc(a);
    case Op::Erfcx: return scaled_erfc(a);
    case Op::Erfinv: return inverse_erf(a);
    case Op::Sigmoid: return sigmoid(a);
    case Op::Softplus: return softplus(a);
    case Op::Gelu: return gated(a, std::erfc(-a / std::numbers::sqrt2_v<Wide>) / 2);
    case Op::Silu: return gated(a, sigmoid(a));
    default: broken("an operation on floats is one that they have");
  }
  // clang-format on
}

/// The C library has these within 1 ulp.
double evaluate_function(Op op, double a, double b) {
  // clang-format off
  switch (op) {
    case Op::Pow: return std::pow(a, b);
    case Op::Exp: return std::exp(a);
    case Op::Exp2: return std::exp2(a);
    case Op::Expm1: return std::expm1(a);
    case Op::Log: return std::log(a);
    case Op::Log2: return std::log2(a);
    case Op::Log1p: return std::log1p(a);
    case Op::Sin: return std::sin(a);
    case Op::Cos: return std::cos(a);
    case Op::Tan: return std::tan(a);
    case Op::Asin: return std::asin(a);
    case Op::Acos: return std::acos(a);
    case Op::Atan: return std::atan(a);
    case Op::Atan2: return std::atan2(a, b);
    case Op::Erf: return std::erf(a);
    case Op::Hypot: return std::hypot(a, b);
    default: return static_cast<double>(evaluate_wide(op, a));
  }
  // clang-format on
}

template <typename T>
T binade(T a) {
  if (!std::isfinite(a)) return std::abs(a);
  return std::isnormal(a) ? std::ldexp(T{1}, std::ilogb(a)) : 0;
}

template <typename T>
T evaluate(Op op, T a, T b, T c) {
  // clang-format off
  switch (op) {
    case Op::Neg: return -a;
    case Op::Abs: return std::abs(a);
    case Op::Sign: return a > 0 ? T{1} : (a < 0 ? T{-1} : a);
    case Op::Relu: return static_cast<T>(maximum(a, 0));
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return a / b;
    case Op::Fma: return std::fma(a, b, c);
    case Op::FloorDiv: return floor_divide(a, b);
    case Op::Mod: return floor_modulo(a, b);
    case Op::Min: return static_cast<T>(-maximum(-a, -b));
    case Op::Max: return static_cast<T>(maximum(a, b));
    case Op::StopGradient: return a;
    case Op::Floor: return std::floor(a);
    case Op::Ceil: return std::ceil(a);
    case Op::Round: return std::nearbyint(a);
    case Op::Trunc: return std::trunc(a);
    case Op::Binade: return binade(a);
    case Op::Sqrt: return std::sqrt(a);
    case Op::CopySign: return std::copysign(a, b);
    default: return static_cast<T>(evaluate_function(op, a, b));
  }
  // clang-format on
}

}  // namespace

double evaluate_float(Op op, DType type, double a, double b, double c) {
  if (type == DType::F64) return evaluate(op, a, b, c);
  return evaluate(op, static_cast<float>(a), static_cast<float>(b), static_cast<float>(c));
}

}  // namespace ricci::backend::reference
