#pragma once

#include "plan/gpu/group_nest.hpp"
#include "plan/plan.hpp"

namespace ricci::plan::gpu {

/// `scalars` is how many the program has.
Step emit(const Nest& nest, const Target& target, int scalars);

class Frame;

/// Computes a Row or a Tile, in the box that the frame holds for it. `is_repeated` says whether
/// this code stands in a loop.
void write_held_stage(Frame& frame, int number, bool is_repeated);

}  // namespace ricci::plan::gpu
