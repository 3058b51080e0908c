// Where the elements of each stage lie in shared memory. That memory has a bank for each thread of
// a warp, and threads that want different words of one bank take turns.
#pragma once

#include "plan/gpu/stage_work.hpp"

namespace ricci::plan::gpu {

/// Sets the pitches of every stage but the root, and the box and order of each Window.
void lay_out_shared(Nest& nest, const Machine& machine);

/// For a nest that has been laid out.
std::int64_t bound_on_shared_bytes(const Nest& nest, const Machine& machine);

}  // namespace ricci::plan::gpu
