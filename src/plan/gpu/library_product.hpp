// The statements that a vendor's library of matrix products takes as they are.
#pragma once

#include <optional>
#include <vector>

#include "plan/plan.hpp"

namespace ricci::plan::gpu {

/// Absent unless it is a plain product of strided matrices into a new tensor, and large.
std::optional<Step> library_step(const std::vector<ir::TensorInfo>& tensors,
                                 ir::Statement statement, const Target& target);

/// A library takes 0 times an infinity for NaN. This sums again where it has left one.
ir::Statement where_nan(const std::vector<ir::TensorInfo>& tensors, ir::Statement product);

}  // namespace ricci::plan::gpu
