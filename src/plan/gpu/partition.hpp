// Divides a program among kernels.
#pragma once

#include <vector>

#include "plan/gpu/hold.hpp"

namespace ricci::plan::gpu {

struct Partition {
  /// The program's tensors, then those that it added.
  std::vector<ir::TensorInfo> tensors;
  std::vector<Kernel> kernels = {};
};

/// `program` has been through the passes that every target takes.
Partition partition(ir::Program program, const Target& target);

}  // namespace ricci::plan::gpu
