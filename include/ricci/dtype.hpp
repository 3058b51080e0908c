#pragma once

#include <cstdint>
#include <string_view>

#include "ricci/export.hpp"

namespace ricci {

/// The type of a tensor's elements.
enum class DType : std::uint8_t {
  Bool,
  U8,
  U16,
  U32,
  U64,
  I8,
  I16,
  I32,
  I64,
  F16,
  BF16,
  F32,
  F64,
  C64,
  C128
};

/// The name used in formulas, such as "f32".
RICCI_API std::string_view to_string(DType dtype);
RICCI_API DType parse_dtype(std::string_view name);

/// The type in which tensors of types `a` and `b` meet.
RICCI_API DType promote(DType a, DType b);

/// A real one.
constexpr bool is_float(DType dtype) { return dtype >= DType::F16 && dtype <= DType::F64; }
constexpr bool is_complex(DType dtype) { return dtype >= DType::C64; }
/// A float or a complex number: what can have a gradient.
constexpr bool is_inexact(DType dtype) { return dtype >= DType::F16; }
constexpr bool is_integer(DType dtype) { return dtype != DType::Bool && !is_inexact(dtype); }
constexpr bool is_unsigned(DType dtype) { return dtype >= DType::U8 && dtype <= DType::U64; }

/// The type of each part of a complex number. Any other type stays as it is.
constexpr DType real_type(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::C64 ? DType::F32 : DType::F64;
}

/// The complex type in which a tensor of `dtype` meets the imaginary unit.
constexpr DType complex_type(DType dtype) {
  return real_type(dtype) == DType::F64 ? DType::C128 : DType::C64;
}

/// Bytes per element.
constexpr int size_of(DType dtype) {
  switch (dtype) {
    case DType::Bool:
    case DType::U8:
    case DType::I8:
      return 1;
    case DType::U16:
    case DType::I16:
    case DType::F16:
    case DType::BF16:
      return 2;
    case DType::U32:
    case DType::I32:
    case DType::F32:
      return 4;
    case DType::C128:
      return 16;
    default:
      return 8;
  }
}

}  // namespace ricci
