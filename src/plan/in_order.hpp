// Plans for the statements whose elements depend on one another: loops and sorts.
#pragma once

#include "plan/plan.hpp"

namespace ricci::plan {

/// `program` is one loop, or one sort.
Plan plan_in_order(const ir::Program& program, const Target& target, Describe describe);

}  // namespace ricci::plan
