// Pieces of formulas that keep sums of squares within range, and the digits of a deviation.
//
// A rounded mean would swamp a small deviation, so each element is measured from the first of its
// row. It is measured in a unit that is a power of 2, and so costs no digit.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "ricci/dtype.hpp"

namespace ricci::ops {

/// The factor that brings `size` near 1, and leaves `first` well within its type.
inline std::string unit_for(std::string_view size, std::string_view first, DType dtype) {
  const double most = dtype == DType::F64 ? 0x1p1022 : 0x1p126;
  return fmt::format("(1 / clip(binade(max({0}, abs({1}) * 1e-30)), {2}, {3}))", size, first,
                     1 / most, most);
}

}  // namespace ricci::ops
