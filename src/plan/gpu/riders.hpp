// m[i] += g[i]; p[i] -= m[i]      two kernels
//
// become one, which stores m[i] + g[i] in m[i], and p[i] - (m[i] + g[i]) in p[i].
#pragma once

#include <vector>

#include "plan/gpu/hold.hpp"

namespace ricci::plan::gpu {

/// Has each map over dense vectors ride on the next kernel, if that is such a map of its length.
std::vector<Kernel> join_maps(std::vector<Kernel> kernels,
                              const std::vector<ir::TensorInfo>& tensors, const Target& target);

}  // namespace ricci::plan::gpu
