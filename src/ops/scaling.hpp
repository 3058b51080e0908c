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
  return fmt::format("exp2(-clip(floor(log2(max({0}, abs({1}) * 1e-30))), -{2}, {2}))", size, first,
                     dtype == DType::F64 ? 1022 : 126);
}

}  // namespace ricci::ops
