#pragma once

#include "plan/gpu/partition.hpp"
#include "plan/plan.hpp"

namespace ricci::plan::gpu {

/// Refuses a program that computes in a type which the target lacks.
void require_types(const ir::Program& program, const Target& target);

Plan make_plan(const ir::Program& program, Partition partition, const Target& target,
               Describe describe);

}  // namespace ricci::plan::gpu
