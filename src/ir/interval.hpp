// Bounds on the values of integer expressions.
#pragma once

#include <cstdint>
#include <limits>
#include <span>

#include "ir/expr.hpp"

namespace ricci::ir {

/// Both ends are in it. The default holds every I64.
struct Interval {
  std::int64_t low = std::numeric_limits<std::int64_t>::min();
  std::int64_t high = std::numeric_limits<std::int64_t>::max();

  bool contains(Interval other) const { return low <= other.low && other.high <= high; }
  bool operator==(const Interval&) const = default;
};

/// The values of an element of `dtype`, which is Bool or an integer.
Interval values_of(DType dtype);

/// The least and greatest value, given those of each index. Throws `Overflow`.
Interval bounds_of(const Affine& affine, std::span<const Interval> indices);

/// Holds every value of a Bool or I64 expression, and perhaps more.
Interval bounds_of(const Expr& expr, std::span<const Interval> indices, Interval reduced = {});

}  // namespace ricci::ir
