// Decides which intermediates are stored, and which the kernels that read them compute for
// themselves.
#pragma once

#include <vector>

#include "plan/gpu/group_nest.hpp"
#include "plan/target.hpp"

namespace ricci::plan::gpu {

/// Inlines the element-wise intermediates that take less time to compute again than to store and
/// load, which on a GPU is most.
ir::Program recompute_maps(ir::Program program, const Target& target);

struct Kernel {
  /// As `link` gave it, and as it is scheduled.
  Nest linked;
  Nest nest;
  /// The statement, if it has only one.
  std::optional<ir::Statement> lone = {};
};

/// The kernels, in order.
std::vector<Kernel> fuse(ir::Program program, const Target& target);

/// A kernel that holds nothing but windows.
Kernel schedule_alone(const std::vector<ir::TensorInfo>& tensors, const ir::Statement& statement,
                      const Target& target);

}  // namespace ricci::plan::gpu
