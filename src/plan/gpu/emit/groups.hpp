#pragma once

#include "plan/gpu/group_nest.hpp"
#include "plan/plan.hpp"

namespace ricci::plan::gpu {

Step emit(const Nest& nest, const Target& target);

std::int64_t shared_bytes(const loop::Kernel& kernel);

}  // namespace ricci::plan::gpu
