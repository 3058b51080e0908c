// From the parts of a program to their kernels, on all cores.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backend/device.hpp"
#include "plan/plan.hpp"

namespace ricci::runtime {

/// A plan whose steps have given up their code for kernels.
struct BuiltPlan {
  plan::Plan plan;
  std::vector<std::shared_ptr<const backend::Kernel>> kernels;
};

/// One for each part. Those of a linked program are kept, and shared among equal parts.
std::vector<std::shared_ptr<const BuiltPlan>> build(std::span<const plan::ProgramPart> parts,
                                                    backend::Device& device, bool is_linked);

/// The plans that an Executable starts from.
std::string describe_plan(const ir::Program& program, backend::Device& device);

}  // namespace ricci::runtime
