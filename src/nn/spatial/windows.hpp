// Windows that slide over spatial axes. On axis 0, the index `i0` counts the windows and `a0` runs
// inside one, so that they meet at `stride*i0 + dilation*a0 - before`.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "nn/spatial/planes.hpp"
#include "ricci/ops.hpp"

namespace ricci::nn {

struct Window {
  /// Of the axis that it slides over, without padding.
  std::int64_t length = 0;
  std::int64_t size = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  PadWidth padding = {};
  /// How many there are.
  std::int64_t count = 0;

  /// From its first element to its last.
  std::int64_t span(std::string_view op) const { return multiply_add(op, dilation, size - 1, 1); }
  /// How far the last one reaches past the end of the axis.
  std::int64_t overhang() const;
};

struct Windows {
  /// Checks the arguments. The padding is 0, and the windows are not counted yet.
  Windows(const Planes& planes, const Shape& size, const Shape& stride, const Shape& dilation);

  void pad(const std::vector<PadWidth>& padding);
  void pad(const Shape& padding);
  /// Refuses an axis with room for none.
  void count(bool ceil_mode = false);

  Shape each(std::int64_t Window::* member) const;

  /// Where `i` and `a` meet on each axis. Where that may be outside, it stands in `edge(...)`.
  Words places(std::string_view edge = "pad") const;
  /// What holds where they meet inside.
  Words conditions(Script& script) const;
  /// Of all `i` and `a`.
  std::string ranges(Script& script) const;

  /// Where they meet, counted from the start of the padding.
  Words padded_places() const;
  /// Statements that make `y` of a tensor `padded` on those places. What is on the padding is
  /// dropped, or under an `edge` other than "pad" added to the element that stands for it.
  /// `finish` is the finaliser of the elements inside, and comes before that addition.
  std::string crop(Script& script, std::string_view channels, std::string_view finish,
                   std::string_view edge = "pad") const;

  Planes planes;
  std::vector<Window> axes;
};

/// The notation's wrapper for a mode of padding. `zeros` is the op's name for the plain one.
std::string_view edge_for(std::string_view op, std::string_view mode, std::string_view zeros);

/// As PyTorch does, refuses padding that would go round an axis more than once.
void require_edge_fits(std::string_view op, std::string_view edge, std::int64_t length,
                       PadWidth padding);

}  // namespace ricci::nn
