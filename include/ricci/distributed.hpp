// Data-parallel training. Under Open MPI's `mpirun`, the first call loads its library. Without it
// there is one rank, and nothing needs to be installed. All ranks must make the same calls, apart
// from `rank` and `size`, in the same order.
#pragma once

#include <cstdint>

#include "ricci/export.hpp"
#include "ricci/nn/module.hpp"

namespace ricci::distributed {

RICCI_API int rank();
RICCI_API int size();

/// The mean of each float tensor over the ranks, with the same bits on all. Small tensors travel
/// together in buckets of about `bucket_bytes`, through host memory.
RICCI_API Tensors average(const Tensors& tensors, std::int64_t bucket_bytes = 4 << 20);

/// Gives every rank the parameters and buffers of rank 0, and random keys of its own.
RICCI_API void replicate(const nn::Module& model);

RICCI_API void barrier();

}  // namespace ricci::distributed
