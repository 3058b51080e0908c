// C[i,j] := A[i,k] * B[k,j]    becomes    P[k,j] := B[k,j]; C[i,j] := A[i,k] * P[k,j]
//
// with P held for one column of tiles at a time, so that the innermost loop reads it in order.
#pragma once

#include <vector>

#include "plan/cpu/tile_cost.hpp"

namespace ricci::plan {

/// Redirects the reads of a stage whose tile is chosen, and gives the stages that fill the packs.
std::vector<Stage> make_packs(std::vector<ir::TensorInfo>& tensors, Stage& stage,
                              const Workload& work, const std::vector<Packing>& packing,
                              const Target& target);

}  // namespace ricci::plan
