#include "core/layout.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "core/check.hpp"

namespace ricci {
namespace {

/// Looks for steps along the axes, not all zero, that lead back to the same element.
///
/// Where each stride is longer than all the shorter axes together, as in every slice of a dense
/// tensor, there is no step to try. In general the problem is a knapsack, hence the budget.
class CollisionSearch {
 public:
  explicit CollisionSearch(const Layout& layout) {
    for (int axis = 0; axis < layout.rank(); ++axis) {
      if (layout.shape[axis] < 2) continue;
      const Axis added{std::abs(layout.strides[axis]), layout.shape[axis] - 1};
      int place = count_++;
      for (; place > 0 && axes_[place - 1].stride > added.stride; --place) {
        axes_[place] = axes_[place - 1];
      }
      axes_[place] = added;
    }
    for (int n = 1; n < count_; ++n) {
      axes_[n].reach_below = axes_[n - 1].reach_below + axes_[n - 1].stride * axes_[n - 1].last;
    }
  }

  bool may_collide() {
    if (count_ > 0 && axes_[0].stride == 0) return true;
    for (int n = 1; n < count_; ++n) {
      const std::int64_t most = std::min(axes_[n].last, axes_[n].reach_below / axes_[n].stride);
      for (std::int64_t steps = 1; steps <= most; ++steps) {
        if (may_cover(n - 1, steps * axes_[n].stride)) return true;
      }
    }
    return false;
  }

 private:
  struct Axis {
    std::int64_t stride = 0;
    std::int64_t last = 0;
    /// How far the axes with shorter strides can move together.
    std::int64_t reach_below = 0;
  };

  /// Whether steps along axes 0 to `n` add up to `distance`, or the budget is spent.
  bool may_cover(int n, std::int64_t distance) {
    if (--budget_ < 0) return true;
    const Axis& axis = axes_[n];
    if (n == 0) return distance % axis.stride == 0 && std::abs(distance) / axis.stride <= axis.last;
    const std::int64_t least = std::max(-axis.last, (distance - axis.reach_below) / axis.stride);
    const std::int64_t most = std::min(axis.last, (distance + axis.reach_below) / axis.stride);
    for (std::int64_t steps = least; steps <= most; ++steps) {
      if (may_cover(n - 1, distance - steps * axis.stride)) return true;
    }
    return false;
  }

  std::array<Axis, kMaxRank> axes_;
  int count_ = 0;
  int budget_ = 1 << 20;
};

bool has_no_elements(const Layout& layout) {
  return std::find(layout.shape.begin(), layout.shape.end(), 0) != layout.shape.end();
}

}  // namespace

std::int64_t Layout::size() const {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) count *= extent;
  return count;
}

std::string format_dims(const Dims& dims) {
  return fmt::format("({}{})", fmt::join(dims, ", "), dims.size() == 1 ? "," : "");
}

void require_valid_shape(std::string_view op, const Dims& shape) {
  if (shape.size() > kMaxRank) {
    fail("{}: a tensor has at most {} axes, but this would have {}", op, kMaxRank, shape.size());
  }
  // Empty axes count as 1, so that the product of any of the sizes is safe.
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    if (extent < 0) fail("{}: shape {} has a negative size", op, format_dims(shape));
    if (__builtin_mul_overflow(count, std::max<std::int64_t>(extent, 1), &count)) {
      fail("{}: shape {} is too large: its size overflows 64 bits", op, format_dims(shape));
    }
  }
}

Layout dense_layout(Dims shape) {
  require_valid_shape("a new tensor", shape);
  Dims strides(shape.size());
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  Dims origin(shape.size(), 0);
  return {std::move(shape), std::move(strides), std::move(origin), 0};
}

bool is_dense(const Layout& layout) {
  if (has_no_elements(layout)) return true;
  std::int64_t expected = 1;
  for (int axis = layout.rank() - 1; axis >= 0; --axis) {
    if (layout.shape[axis] != 1 && layout.strides[axis] != expected) return false;
    expected *= layout.shape[axis];
  }
  return true;
}

Span span_of(const Layout& layout) {
  if (has_no_elements(layout)) return {layout.offset, layout.offset};
  Span span{layout.offset, layout.offset + 1};
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const std::int64_t reach = (layout.shape[axis] - 1) * layout.strides[axis];
    (reach < 0 ? span.begin : span.end) += reach;
  }
  return span;
}

bool overlaps_itself(const Layout& layout) {
  if (is_dense(layout)) return false;
  ensure(layout.rank() <= kMaxRank, "a layout has too many axes");
  return CollisionSearch(layout).may_collide();
}

}  // namespace ricci
