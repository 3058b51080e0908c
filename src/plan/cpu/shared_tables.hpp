// s[b,i,j] := ...;  dq[b,i,d] := s[b,i,j] * k[b,j,d];  dk[b,j,d] := s[b,i,j] * q[b,i,d]
//
// No root can hold s for both readers, since they reduce different indices of it. So each would
// compute it again. A sweep computes each block of s once, and lets every reader take its terms.
#pragma once

#include <optional>
#include <vector>

#include "plan/cpu/nest.hpp"
#include "plan/target.hpp"

namespace ricci::plan {

struct SharedTable {
  /// The rest of the program.
  ir::Program before;
  Nest nest;
  ir::Program after;
};

/// Absent if the readers of this intermediate cannot share a kernel.
std::optional<SharedTable> share_table(const ir::Program& program, int table, const Target& target);

}  // namespace ricci::plan
