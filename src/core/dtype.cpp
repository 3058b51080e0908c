#include "ricci/dtype.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <array>

#include "core/check.hpp"

namespace ricci {
namespace {

constexpr std::array<std::string_view, 15> kNames = {"bool", "u8",  "u16", "u32", "u64",
                                                     "i8",   "i16", "i32", "i64", "f16",
                                                     "bf16", "f32", "f64", "c64", "c128"};

/// The narrowest signed type whose range takes in that of `dtype`.
DType signed_cover(DType dtype) {
  switch (dtype) {
    case DType::U8:
      return DType::I16;
    case DType::U16:
      return DType::I32;
    case DType::U32:
      return DType::I64;
    case DType::U64:
      return DType::F64;
    default:
      return dtype;
  }
}

}  // namespace

std::string_view to_string(DType dtype) { return kNames.at(static_cast<std::size_t>(dtype)); }

DType parse_dtype(std::string_view name) {
  const auto* found = std::find(kNames.begin(), kNames.end(), name);
  if (found == kNames.end()) {
    fail("there is no element type '{}'\n  the types are {}", name, fmt::join(kNames, ", "));
  }
  return static_cast<DType>(found - kNames.begin());
}

DType promote(DType a, DType b) {
  // DType lists the kinds from low to high, and each kind from narrow to wide.
  const auto [low, high] = std::minmax(a, b);
  if (low == DType::F16 && high == DType::BF16) return DType::F32;
  if (low == DType::F64 && is_complex(high)) return DType::C128;
  if (is_unsigned(low) && is_integer(high) && !is_unsigned(high)) {
    return std::max(signed_cover(low), high);
  }
  return high;
}

}  // namespace ricci
