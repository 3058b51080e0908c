#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ricci {

constexpr int kMaxRank = 16;

using Dims = std::vector<std::int64_t>;

/// Where the elements of a tensor lie in its buffer. All four fields count elements.
struct Layout {
  Dims shape;
  Dims strides;
  Dims origin;
  std::int64_t offset = 0;

  int rank() const { return static_cast<int>(shape.size()); }
  std::int64_t size() const;
  bool operator==(const Layout&) const = default;
};

/// As Python writes a tuple: "()", "(3,)", "(2, 3)".
std::string format_dims(const Dims& dims);

/// Refuses, in the name of `op`, a negative size, too many axes, and sizes that overflow.
void require_valid_shape(std::string_view op, const Dims& shape);

/// Row-major, at origin 0. Refuses a negative size, too many axes, and sizes that overflow.
Layout dense_layout(Dims shape);

/// Whether the elements are row-major with no gaps.
bool is_dense(const Layout& layout);

/// The offsets of the lowest element and of one past the highest; equal if there is no element.
struct Span {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};
Span span_of(const Layout& layout);

/// Whether two positions share an element, as in a broadcast or overlapping windows.
bool overlaps_itself(const Layout& layout);

}  // namespace ricci
