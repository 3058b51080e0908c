// The GPU planner's part of `explain`.
#pragma once

#include <span>
#include <string>

#include "plan/gpu/group_nest.hpp"
#include "plan/plan.hpp"

namespace ricci::plan::gpu {

std::string describe(const ir::Program& program, const Plan& plan, std::span<const Nest> nests);

}  // namespace ricci::plan::gpu
