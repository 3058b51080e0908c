// Complex arithmetic is written out in its two parts as soon as it is built:
//
//   a * b   →   complex(real(a)·real(b) - imag(a)·imag(b), real(a)·imag(b) + imag(a)·real(b))
//
// So only a Read, `_` and Complex itself have a complex type, and gradients follow from the real
// rules. The planner's `lower_complex` then splits the tensors.
#pragma once

#include <span>

#include "ir/expr.hpp"

namespace ricci::ir {

/// Of a real number, they are itself and 0.
ExprPtr real_part(const ExprPtr& z);
ExprPtr imag_part(const ExprPtr& z);
ExprPtr conjugate(const ExprPtr& z);

bool takes_complex(Op op);
/// For `apply`.
ExprPtr apply_complex(Op op, std::span<const ExprPtr> operands, bool zero_wins);
/// For `cast`. A real type other than Bool gets the real part.
ExprPtr cast_complex(const ExprPtr& operand, DType dtype);

}  // namespace ricci::ir
