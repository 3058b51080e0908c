// Groups that share a reduced index each store their part, and later kernels join the parts.
#pragma once

#include <vector>

#include "plan/gpu/group_nest.hpp"

namespace ricci::plan::gpu {

/// Into how many pieces groups cut a reduced index of the root.
std::int64_t pieces_of(const Stage& root, int index);

/// Has the nest store its parts in new ones of `tensors`, and gives the program that joins them.
/// That is empty if the nest is not split.
ir::Program store_parts(Nest& nest, std::vector<ir::TensorInfo>& tensors);

}  // namespace ricci::plan::gpu
