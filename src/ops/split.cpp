// Views of the parts of an axis.
#include <algorithm>
#include <utility>

#include "core/axes.hpp"
#include "core/check.hpp"
#include "ops/checks.hpp"
#include "ricci/arrange.hpp"

namespace ricci {
namespace {

std::int64_t length_of(std::string_view op, const Tensor& x, int axis) {
  return x.size(resolve_axis(op, axis, x.shape()));
}

}  // namespace

Tensors split_at(const Tensor& x, const Shape& positions, int axis) {
  length_of("split", x, axis);
  Tensors parts;
  std::int64_t start = 0;
  for (const std::int64_t stop : positions)
    parts.push_back(x.slice(axis, {std::exchange(start, stop), stop}));
  parts.push_back(x.slice(axis, {.start = start}));
  return parts;
}

Tensors split_with_sizes(const Tensor& x, const Shape& sizes, int axis) {
  const std::int64_t length = length_of("split", x, axis);
  Tensors parts;
  std::int64_t start = 0;
  for (const std::int64_t size : sizes) {
    if (size < 0 || size > length - start) break;
    parts.push_back(x.slice(axis, {start, start + size}));
    start += size;
  }
  if (start == length && parts.size() == sizes.size()) return parts;
  fail("split: the sizes {} do not add up to the {} of axis {}", format_dims(sizes), length, axis);
}

Tensors split(const Tensor& x, std::int64_t size, int axis) {
  const std::int64_t length = length_of("split", x, axis);
  require_at_least("split", "the size", size, length > 0 ? 1 : 0);
  Shape positions;
  for (std::int64_t start = size; start < length; start += size) positions.push_back(start);
  return split_at(x, positions, axis);
}

Tensors chunk(const Tensor& x, std::int64_t count, int axis) {
  require_at_least("chunk", "the count", count, 1);
  const std::int64_t length = length_of("chunk", x, axis);
  return length > 0 ? split(x, (length - 1) / count + 1, axis) : split_evenly(x, count, axis);
}

Tensors split_evenly(const Tensor& x, std::int64_t count, int axis) {
  require_at_least("split", "the count", count, 1);
  const std::int64_t length = length_of("split", x, axis);
  Shape sizes(count, length / count);
  std::fill_n(sizes.begin(), length % count, length / count + 1);
  return split_with_sizes(x, sizes, axis);
}

Tensors unbind(const Tensor& x, int axis) {
  std::vector<Selector> place(resolve_axis("unbind", axis, x.shape()) + 1, Slice{});
  Tensors parts;
  for (std::int64_t n = 0; n < x.size(axis); ++n) {
    place.back() = n;
    parts.push_back(x.index(place));
  }
  return parts;
}

}  // namespace ricci
