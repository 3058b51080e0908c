// The statements that must run strip by strip, if a table is never to exist as a whole.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "ir/program.hpp"

namespace ricci::plan {

struct StripRegion {
  /// A reduction across the strips has become a fill, a member that adds to it, and a finaliser.
  ir::Program program;
  /// By position, the index that runs across the strips. It is -1 in a sum of padded elements.
  std::map<int, int> members = {};
  /// The positions among the members that must wait for the last strip.
  std::set<int> followers = {};
  /// By tensor that the members write strip by strip, the axis that is cut.
  std::map<int, int> axes = {};
  /// Those of them that are large, and that only members use.
  std::set<int> tables = {};
};

/// Tensors from `least_bytes` on count as tables. Absent if a strip would need another's results.
std::optional<StripRegion> find_strip_region(const ir::Program& program, int table, int axis,
                                             double least_bytes);

/// The index that stands alone on the axis and runs over all of it, or -1.
int index_along(const ir::Program& program, const ir::Statement& statement,
                const ir::Access& access, int axis);

}  // namespace ricci::plan
