// Resizing by ratios that no affine subscript can say. Along one axis it is a banded matrix, which
// is applied through two small tables, and so is its transpose:
//
//   y[n,c,r] := x[n,c,pad(from[r,t])] * weight[r,t]
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "nn/spatial/planes.hpp"

namespace ricci::nn {

/// From `length` elements to `size`.
struct Resampling {
  enum class Kind : std::uint8_t { Nearest, Linear, Area };

  Kind kind = Kind::Area;
  std::int64_t length = 0;
  std::int64_t size = 0;
  /// Unless it is by area: how far apart the results lie in the input, and whether they and its
  /// elements count as being at the centres of their cells, and not at their starts.
  double scale = 1;
  bool is_centred = false;
};

/// `axes` has an entry for each spatial axis.
Tensor resample(const Planes& planes, const Tensor& input, const std::vector<Resampling>& axes);

/// The first element of adaptive window `i`, of `size` over `length`. The windows that hold element
/// `i` start at the same expression with the two sizes exchanged.
std::string adaptive_start(std::string_view i, std::string_view length, std::string_view size);
/// One past its last.
std::string adaptive_end(std::string_view i, std::string_view length, std::string_view size);
/// The most elements that one has.
std::int64_t adaptive_width(std::int64_t length, std::int64_t size);

}  // namespace ricci::nn
