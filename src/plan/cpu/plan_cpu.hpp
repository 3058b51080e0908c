#pragma once

#include "plan/plan.hpp"

namespace ricci::plan {

/// `simple` is `program` after the passes that every target takes.
Plan plan_for_cpu(const ir::Program& program, ir::Program simple, const Target& target,
                  Describe wanted);

}  // namespace ricci::plan
