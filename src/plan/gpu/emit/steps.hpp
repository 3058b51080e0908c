// A loop as one kernel. Each group takes some values of the free indices through all the steps. Its
// threads share out the elements of a statement in one step, or in one wave, and then wait for one
// another. Where a step has one element for each free value, a thread keeps to its own and never
// waits.
#pragma once

#include "plan/passes/lower_steps.hpp"
#include "plan/plan.hpp"

namespace ricci::plan::gpu {

Plan plan_steps(const Steps& steps, const Target& target);

}  // namespace ricci::plan::gpu
