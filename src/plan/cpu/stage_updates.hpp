// H[floor(x[n] * s)] = H[floor(x[n] * s)] + exp(w[n]), in order
//
// takes its points one at a time, since they may collide. What does not depend on the target is
// computed beforehand, block by block and in vectors:
//
// a[n] := floor(x[n] * s);  b[n] := exp(w[n]);  H[a[n]] = H[a[n]] + b[n], in order
#pragma once

#include <vector>

#include "plan/cpu/nest.hpp"
#include "plan/target.hpp"

namespace ricci::plan {

/// Gives the packs, of which the stage then has none or some. It has its tile and its loops.
std::vector<Stage> stage_update(std::vector<ir::TensorInfo>& tensors, Stage& stage,
                                const Target& target);

}  // namespace ricci::plan
