#pragma once

#include "ir/program.hpp"

namespace ricci::ir {

/// Reverses the axes of each tensor that is no argument: `y[i,j] := x[i,j]` becomes
/// `y[j,i] := x[i,j]`.
Program with_new_axes_reversed(Program program);

}  // namespace ricci::ir
