// What `explain` says of a plan for a CPU.
#pragma once

#include <span>
#include <string>

#include "plan/cpu/nest.hpp"
#include "plan/plan.hpp"

namespace ricci::plan {

/// What becomes of each intermediate of `program`, then the loops of each kernel.
std::string describe(const ir::Program& program, const Plan& plan, std::span<const Nest> nests);

}  // namespace ricci::plan
