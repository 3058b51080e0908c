#include "plan/codegen/describe.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <vector>

#include "ir/rewrite/edit.hpp"
#include "plan/codegen/nodes.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/sizes.hpp"

namespace ricci::plan {
namespace {

bool writes(const ir::Program& program, int tensor) {
  return std::ranges::any_of(program.statements, [&](const ir::Statement& statement) {
    return statement.target.tensor == tensor;
  });
}

/// Empty for a tensor that planning made and then dropped.
std::string fate_of(int tensor, const ir::Program& program, const ir::Program& used,
                    const Plan& plan, const Holds& holds) {
  const auto uses = [&](const Step& step) { return std::ranges::count(step.buffers, tensor) > 0; };
  if (std::ranges::any_of(plan.steps, uses)) {
    return "stored, " + in_bytes(bytes_of(plan.tensors[tensor]));
  }
  std::vector<std::size_t> holders;
  for (std::size_t n = 0; n < plan.steps.size(); ++n) {
    if (holds(n, tensor)) holders.push_back(n + 1);
  }
  if (holders.size() == 1) return fmt::format("held per tile, in kernel {}", holders[0]);
  if (!holders.empty())
    return fmt::format("recomputed per tile, in kernels {}", fmt::join(holders, " and "));
  if (!writes(program, tensor)) return "";
  return writes(used, tensor) ? "inlined" : "not needed";
}

}  // namespace

std::string in_bytes(double bytes) {
  if (bytes < 1e3) return fmt::format("{} bytes", bytes);
  if (bytes < 1e6) return fmt::format("{:.0f} kB", bytes / 1e3);
  return bytes < 1e9 ? fmt::format("{:.1f} MB", bytes / 1e6)
                     : fmt::format("{:.1f} GB", bytes / 1e9);
}

std::string describe_intermediates(const ir::Program& program, const Plan& plan,
                                   const Holds& holds) {
  const ir::Program used = drop_unused(program);
  std::string text;
  for (int tensor = 0; tensor < std::ssize(plan.tensors); ++tensor) {
    if (plan.tensors[tensor].argument >= 0 || std::ranges::count(program.results, tensor) > 0)
      continue;
    const std::string fate = fate_of(tensor, program, used, plan, holds);
    if (!fate.empty()) text += fmt::format("  {}: {}\n", plan.tensors[tensor].name, fate);
  }
  return text.empty() ? text : "intermediates\n" + text;
}

void add_work(Step& step, const ir::Statement& statement, std::span<const ir::TensorInfo> tensors) {
  step.computed += (step.computed.empty() ? "" : ", ") + tensors[statement.target.tensor].name;
  for (const auto& [node, indices] : indices_by_node(statement)) {
    if (indices != 0) step.operations += node_cost(*node) * count_points(statement, indices);
  }
  // Not all its indices: one may only number the parts of a split reduction.
  if (reduces(statement))
    step.operations += count_points(statement, ir::indices_of(statement.body));
}

}  // namespace ricci::plan
