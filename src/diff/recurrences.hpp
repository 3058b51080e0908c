// h[t] := a[t] * h[pad(t-1)] + x[t]
//
// gives back dh[pad(t-1)] += a[t] * dh[t], which as a gather is a loop in the other direction:
//
// dh[t] := g[t] + dh[pad(t+1)] * a[pad(t+1)]
#pragma once

#include <vector>

#include "ir/program.hpp"

namespace ricci::diff {

/// `totals` define the whole adjoints of a loop's targets from what comes from outside it, and may
/// have no body. `returns` scatter into those adjoints. Appends the loop that computes them.
void append_adjoint_loop(ir::Program& program, std::vector<ir::Statement> totals,
                         const std::vector<ir::Statement>& returns);

}  // namespace ricci::diff
