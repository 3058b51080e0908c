#pragma once

#include "plan/passes/lower_steps.hpp"
#include "plan/plan.hpp"

namespace ricci::plan {

/// `simple` is `program` after the passes that every target takes.
Plan plan_for_cpu(const ir::Program& program, ir::Program simple, const Target& target,
                  Describe wanted);

Plan plan_steps_for_cpu(const Steps& steps, const Target& target);

}  // namespace ricci::plan
