// The products that a vendor's library takes, and what is left for a generated kernel.
#pragma once

#include <optional>
#include <vector>

#include "plan/gpu/hold.hpp"
#include "plan/plan.hpp"

namespace ricci::plan::gpu {

struct LibraryRoute {
  /// The given tensors, and one for the bare product if that is not the result.
  std::vector<ir::TensorInfo> tensors;
  ir::Statement product;
  Step step = {};
  /// It applies the finaliser, and sums again where the library took 0 times an infinity for NaN.
  std::optional<Kernel> rest = {};
  double cycles = 0;
};

/// Absent unless the kernel is a large product of strided matrices, which that way is quicker.
std::optional<LibraryRoute> library_route(const std::vector<ir::TensorInfo>& tensors,
                                          const Kernel& kernel, const Target& target);

}  // namespace ricci::plan::gpu
