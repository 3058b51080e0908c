// The functions of floats, for F32 and F64. Each is within 4 ulp, and has IEEE's special values.
#pragma once

#include "plan/loop/builder.hpp"

namespace ricci::plan::scalar {

using loop::Value;

// exponential.cpp
Value exp(Value x);
Value exp2(Value x);
Value expm1(Value x);
Value sinh(Value x);
Value cosh(Value x);
Value tanh(Value x);
Value sigmoid(Value x);
Value silu(Value x);

// logarithm.cpp
Value log(Value x);
Value log2(Value x);
Value binade(Value x);
Value log10(Value x);
Value log1p(Value x);
Value asinh(Value x);
Value acosh(Value x);
Value atanh(Value x);
Value softplus(Value x);

// power.cpp
Value pow(Value x, Value y);
Value rsqrt(Value x);
Value cbrt(Value x);
Value hypot(Value x, Value y);

// trigonometry.cpp
Value sin(Value x);
Value cos(Value x);
Value tan(Value x);
Value asin(Value x);
Value acos(Value x);
Value atan(Value x);
Value atan2(Value y, Value x);

// error_function.cpp
Value erf(Value x);
Value erfc(Value x);
Value erfcx(Value x);
Value erfinv(Value x);
/// Within 4 ulp of max(1, |x|).
Value gelu(Value x);

}  // namespace ricci::plan::scalar
