// The operations on floats, for accuracy and not for speed.
#pragma once

#include "ir/expr.hpp"

namespace ricci::backend::reference {

/// An operation from Neg on, rounded once to `type`, which is F32 or F64. The operands hold values
/// of that type, and those that `op` does not take are ignored.
double evaluate_float(ir::Op op, DType type, double a, double b = 0, double c = 0);

}  // namespace ricci::backend::reference
