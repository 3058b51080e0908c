// From a program to the plan for a device, and from its steps to kernels.
#pragma once

#include <atomic>
#include <memory>
#include <string_view>

#include "backend/device.hpp"
#include "plan/plan.hpp"

namespace ricci::runtime {

enum class Debug : std::uint8_t { Off, Launches, Plans, Kernels };
bool logs(Debug level);

/// RICCI_TF32 gives its first value.
std::atomic<bool>& allows_tf32();

/// RICCI_CPU_COSTS: the constants of `plan::CpuCosts` in order, which a fit changes as it goes.
std::string_view trial_costs();

/// Under the present settings.
plan::Target target_of(const backend::Device& device);

/// It drops from `target` a library that turns out to be absent. The planner refuses what a GPU
/// lacks, but does not know its name, which this adds.
plan::Plan plan_for(const ir::Program& program, backend::Device& device, plan::Target& target,
                    plan::Describe describe, std::string_view choice = {});

bool is_compiled(const backend::Device& device, const std::string& fingerprint);
std::shared_ptr<const backend::Kernel> compile(backend::Device& device, loop::Kernel loops);
/// Takes the code out of a step.
std::shared_ptr<const backend::Kernel> compile(backend::Device& device, plan::Step& step,
                                               const std::vector<ir::TensorInfo>& tensors);

}  // namespace ricci::runtime
