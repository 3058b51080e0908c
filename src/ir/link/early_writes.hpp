// w := W;  h[t] := h0[t] * w;  w = w / 2      in a loop over t
//
// The last statement needs no step, and so runs before the loop, whose steps have yet to read w.
// They get memory of their own:
//
// v := W;  h[t] := h0[t] * v;  w := v;  w = w / 2
#pragma once

#include "ir/link/loops.hpp"

namespace ricci::ir {

Program spare_early_writes(Program program, const Loop& loop);

}  // namespace ricci::ir
