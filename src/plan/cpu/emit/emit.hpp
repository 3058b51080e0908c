#pragma once

#include "plan/cpu/emit/tile.hpp"
#include "plan/plan.hpp"

namespace ricci::plan {

/// Writes the loops of a nest as one kernel.
Step emit(const Nest& nest, const Target& target);

/// Computes a box of a stage that is no root.
void write_stage(Frame& frame, int number, Box box, const Turn& turn);

/// One of `count` pieces that differ by a unit at most. The longer ones come last.
Range piece_of(Range range, Value unit, Value count, Value number);

}  // namespace ricci::plan
