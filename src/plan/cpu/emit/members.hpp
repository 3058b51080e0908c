// The loops around the members of a sweep, as nest.hpp lays them out.
#pragma once

#include "plan/cpu/emit/frame.hpp"

namespace ricci::plan {

void write_sweep(Frame& frame);

}  // namespace ricci::plan
