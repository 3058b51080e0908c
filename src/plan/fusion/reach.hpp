// How much of a tensor a box of its reader needs.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/expr.hpp"

namespace ricci::plan {

/// The positions `sum of coefficient × index + low..high`, as each term runs over a box on its own.
struct Reach {
  std::vector<ir::Affine::Term> terms = {};
  std::int64_t low = 0;
  std::int64_t high = 0;
};

/// All of an index or an axis.
inline Reach whole(std::int64_t extent) { return {{}, 0, extent - 1}; }

/// `outer`, with each of its indices running over that index's own reach.
Reach compose(const Reach& outer, const std::vector<Reach>& inner);

/// How many positions it has over a box of these extents.
std::int64_t extent_of(const Reach& reach, std::span<const std::int64_t> extents);

}  // namespace ricci::plan
