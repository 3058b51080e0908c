#pragma once

#include "plan/plan.hpp"

namespace ricci::plan::gpu {

/// Refuses a program that computes in a type which the target lacks.
void require_types(const ir::Program& program, const Target& target);

/// `simple` is `program` after the passes that all targets share.
Plan make_plan(const ir::Program& program, ir::Program simple, const Target& target,
               Describe describe);

}  // namespace ricci::plan::gpu
