// The precision and the range of each float type.
#pragma once

#include <cmath>

#include "ricci/dtype.hpp"

namespace ricci::ops {

struct FloatFormat {
  int fraction_bits = 0;
  int greatest_exponent = 0;

  /// Of each part, for a complex type.
  explicit FloatFormat(DType dtype) {
    const DType real = real_type(dtype);
    fraction_bits = real == DType::F64 ? 52 : real == DType::F32 ? 23 : real == DType::F16 ? 10 : 7;
    greatest_exponent = real == DType::F64 ? 1023 : real == DType::F16 ? 15 : 127;
  }

  double precision() const { return std::ldexp(1.0, -fraction_bits); }
  double greatest() const { return std::ldexp(2 - precision(), greatest_exponent); }
  double least_normal() const { return std::ldexp(1.0, 1 - greatest_exponent); }
};

/// Bools and integers count as `f32`.
inline DType inexact_type(DType dtype) { return is_inexact(dtype) ? dtype : DType::F32; }

}  // namespace ricci::ops
