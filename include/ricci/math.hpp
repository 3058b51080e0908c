// Element-wise functions that are made of the notation's. Operands broadcast, and numbers are weak.
#pragma once

#include <cstdint>
#include <optional>

#include "ricci/export.hpp"
#include "ricci/formula.hpp"
#include "ricci/tensor.hpp"

// clang-format off

/// X(name, definition) for each `Tensor name(const Tensor& a)`.
#define RICCI_MORE_UNARY_FUNCTIONS(X)                                                              \
  X(square, "a * a")              X(reciprocal, "1 / a")          X(frac, "a - trunc(a)")          \
  X(deg2rad, "a * (pi / 180)")    X(rad2deg, "a * (180 / pi)")    X(logit, "log(a / (1 - a))")     \
  X(isposinf, "a == inf")         X(isneginf, "a == -inf")        X(isreal, "imag(a) == 0")        \
  X(signbit, "copysign(1, a) < 0")                                                                 \
  X(sinc, "abs(a) < 1e-3 ? 1 - (pi * a)^2 / 6 + (pi * a)^4 / 120 : sin(pi * a) / (pi * a)")

/// X(name, definition) for each `Tensor name(const Operand& a, const Operand& b)`.
#define RICCI_MORE_BINARY_FUNCTIONS(X)                                                             \
  X(copysign, "copysign(a, b)")                                                                    \
  X(fmax, "a >= b || isnan(b) ? a : b")                                                            \
  X(fmin, "a <= b || isnan(b) ? a : b")                                                            \
  X(heaviside, "a == 0 ? b : sign(relu(a))")                                                       \
  X(ldexp, "a * exp2(floor(b / 2)) * exp2(b - floor(b / 2))")                                      \
  X(logaddexp, "a == b && isinf(a) ? a : (a > b ? a + softplus(b - a) : b + softplus(a - b))")     \
  X(polar, "complex(a * cos(b), a * sin(b))")                                                      \
  X(xlogy, "isnan(b) ? b : (a == 0 && b <= 0 ? 0 : times(a, log(b)))")                             \
  X(xlog1py, "isnan(b) ? b : (a == 0 && b <= -1 ? 0 : times(a, log1p(b)))")

// clang-format on

namespace ricci {

#define RICCI_DECLARE(name, definition) RICCI_API Tensor name(const Tensor& a);
RICCI_MORE_UNARY_FUNCTIONS(RICCI_DECLARE)
#undef RICCI_DECLARE

#define RICCI_DECLARE(name, definition) RICCI_API Tensor name(const Operand& a, const Operand& b);
RICCI_MORE_BINARY_FUNCTIONS(RICCI_DECLARE)
#undef RICCI_DECLARE

RICCI_API Tensor logaddexp2(const Operand& a, const Operand& b);
/// The remainder with the sign of `a`.
RICCI_API Tensor fmod(const Operand& a, const Operand& b);
/// The float next to `a`, towards `b`.
RICCI_API Tensor nextafter(const Operand& a, const Operand& b);
RICCI_API Tensor gcd(const Operand& a, const Operand& b);
RICCI_API Tensor lcm(const Operand& a, const Operand& b);
/// `start` at a `weight` of 0, and `end` at 1.
RICCI_API Tensor lerp(const Operand& start, const Operand& end, const Operand& weight);
/// To so many places after the point, or before it if they are negative.
RICCI_API Tensor round(const Tensor& a, int decimals);

/// The defaults for the infinities are the ends of the type.
RICCI_API Tensor nan_to_num(const Tensor& x, double nan = 0, std::optional<double> posinf = {},
                            std::optional<double> neginf = {});

/// Whether `|a - b| <= atol + rtol * |b|`.
RICCI_API Tensor isclose(const Operand& a, const Operand& b, double rtol = 1e-5, double atol = 1e-8,
                         bool equal_nan = false);
/// Whether all are. It waits for the device.
RICCI_API bool allclose(const Operand& a, const Operand& b, double rtol = 1e-5, double atol = 1e-8,
                        bool equal_nan = false);

/// The logarithm of the size of the gamma function.
RICCI_API Tensor lgamma(const Tensor& x);
/// Its derivative.
RICCI_API Tensor digamma(const Tensor& x);
/// Derivative `n` of `digamma`, for an `n` of up to 20.
RICCI_API Tensor polygamma(int n, const Tensor& x);
/// The logarithm of the gamma function of `p` dimensions.
RICCI_API Tensor mvlgamma(const Tensor& x, int p);

}  // namespace ricci
