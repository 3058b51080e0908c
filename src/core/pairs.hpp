// The same memory as complex numbers and as real ones.
#pragma once

#include <optional>

#include "core/layout.hpp"

namespace ricci {

/// With a new last axis for the two parts.
inline Layout parts_of_pairs(Layout layout) {
  for (std::int64_t& stride : layout.strides) stride *= 2;
  layout.offset *= 2;
  layout.shape.push_back(2);
  layout.strides.push_back(1);
  layout.origin.push_back(0);
  return layout;
}

/// The complex numbers of which these elements are all real parts, or all imaginary ones.
inline std::optional<Layout> pairs_around(Layout layout) {
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout.shape[axis] > 1 && layout.strides[axis] % 2 != 0) return {};
    layout.strides[axis] /= 2;
  }
  layout.offset >>= 1;
  return layout;
}

}  // namespace ricci
