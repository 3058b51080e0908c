// A loop, as its kernel wants it.
#pragma once

#include <string>
#include <vector>

#include "ir/rewrite/order.hpp"
#include "plan/target.hpp"

namespace ricci::plan {

struct Steps {
  /// Its statements are plain, as after `lower_writes`, and stand in the order in which they run.
  ir::Program program;
  /// As in `ir::Order`.
  std::vector<ir::Dimension> times = {};
  std::vector<ir::Dimension> free = {};
  std::int64_t skew = 1;

  /// Of a statement, along a dimension. It may be -1.
  int index_of(int statement, const ir::Dimension& dimension) const;
  /// For `explain`.
  std::string describe() const;
};

/// `loop` has the statements of one loop, and no others.
Steps lower_steps(ir::Program loop, const Target& target);

}  // namespace ricci::plan
