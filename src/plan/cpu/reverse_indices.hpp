#pragma once

#include <vector>

#include "ir/program.hpp"

namespace ricci::plan {

/// Counts a kept index from its end where a long sum's window runs backwards along it:
///
///   dv[a] := g[i] * u[i-a]    becomes    dv[63-a] := g[i] * u[i+a-63]
///
/// Lanes along it are then reversed once, to be stored, and not in every load.
void reverse_indices(const std::vector<ir::TensorInfo>& tensors, ir::Statement& statement);

}  // namespace ricci::plan
