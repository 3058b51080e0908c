// The chain rule within one expression, from its root down to its reads.
#pragma once

#include <vector>

#include "diff/slopes.hpp"
#include "ir/program.hpp"

namespace ricci::diff {

/// By tensor: whether it varies with what the gradient is for.
using Activity = std::vector<bool>;

/// Whether the expression varies smoothly with an active tensor.
bool is_active(const ir::ExprPtr& expr, const Activity& activity);

struct ReadAdjoint {
  ir::Access access;
  Adjoint adjoint;
};

/// The adjoint of each read of an active tensor in the body, given that of the body.
/// `result` gives the body's value, and may be the body itself.
std::vector<ReadAdjoint> adjoints_of_reads(const std::vector<ir::TensorInfo>& tensors,
                                           const ir::Statement& statement, const Activity& activity,
                                           const ir::ExprPtr& result, const Adjoint& seed);

}  // namespace ricci::diff
