// s[i,j] := q[i,d] * k[j,d];  (max) m[i] := s[i,j];  p[i,j] := exp(s[i,j] - m[i]);  z[i] := p[i,j]
// o[i,e] := p[i,j] / z[i] * v[j,e]
//
// becomes one kernel that goes over j once, and stores neither s nor p. See `RunningMaximum`.
#pragma once

#include <optional>
#include <vector>

#include "plan/gpu/group_nest.hpp"

namespace ricci::plan::gpu {

struct OnePass {
  /// With no schedule yet.
  Nest nest;
  /// The rest of the program.
  std::vector<ir::Statement> before;
  std::vector<ir::Statement> after;
};

/// What the exponents of a row are taken from. It keeps inf - inf out of them.
ir::ExprPtr nearest_finite(const ir::ExprPtr& peak);

/// For the statement at `position`, if it is such a sum.
std::optional<OnePass> find_one_pass(const ir::Program& program, int position);

}  // namespace ricci::plan::gpu
