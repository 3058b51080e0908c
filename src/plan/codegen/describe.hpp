// What `explain` and the profiler say of a plan, on any target.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "plan/plan.hpp"

namespace ricci::plan {

std::string in_bytes(double bytes);

/// Whether a kernel computes a tensor for itself.
using Holds = std::function<bool(std::size_t kernel, int tensor)>;
std::string describe_intermediates(const ir::Program& program, const Plan& plan,
                                   const Holds& holds);

/// Counts a statement among those that `step` computes.
void add_work(Step& step, const ir::Statement& statement, std::span<const ir::TensorInfo> tensors);

/// The fate of what the calls of a linked program leave to one another, and then each part's plan.
std::string describe_parts(const ir::Program& program, const Division& division,
                           std::span<const Plan> plans);

}  // namespace ricci::plan
