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

using BuiltPlans = std::vector<std::shared_ptr<const BuiltPlan>>;

/// The plans of pieces keep their code, and get no kernels.
enum class Parts : std::uint8_t { OfFormula, OfLinkedProgram, Pieces };

/// One for each part. Apart from those of a formula they are kept, and shared among equal parts.
BuiltPlans build(std::span<const plan::ProgramPart> parts, backend::Device& device, Parts kind);

/// The plans that an Executable starts from.
std::string describe_plan(const ir::Program& program, backend::Device& device);

}  // namespace ricci::runtime
