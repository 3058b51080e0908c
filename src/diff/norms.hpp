// s[i] := x[i,k]^2;  y[i] := sqrt(s[i])
//
// becomes
//
// s[i] := x[i,k]^2;  y[i] := s[i] != 0 ? sqrt(s[i]) : 0
//
// so that a norm or a deviation of 0 has the slope 0, as abs has, and not infinity times 0.
#pragma once

#include <vector>

#include "ir/program.hpp"

namespace ricci::diff {

std::vector<ir::Statement> with_flat_norms(std::vector<ir::Statement> definitions);

}  // namespace ricci::diff
