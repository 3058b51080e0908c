#include "plan/codegen/describe.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <vector>

#include "ir/rewrite/edit.hpp"
#include "plan/codegen/nodes.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/ragged.hpp"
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

std::string describe_parts(const ir::Program& program, const Division& division,
                           std::span<const Plan> plans) {
  std::vector<std::string> fates(division.tensors.size());
  for (const ir::Statement& statement : program.statements)
    fates[program.tensors[statement.target.tensor].buffer] = "not needed";
  for (const ir::Statement& statement : drop_unused(program).statements)
    fates[program.tensors[statement.target.tensor].buffer] = "inlined";
  std::string parts;
  std::size_t kernels = 0;
  for (std::size_t n = 0; n < plans.size(); ++n) {
    const ProgramPart& part = division.parts[n];
    parts += fmt::format("part {}\n", n + 1);
    for (const ir::Statement& statement : part.program.statements) {
      const int target = statement.target.tensor;
      const int buffer = part.places[target].buffer;
      const bool is_shared = part.program.tensors[target].argument >= 0 ||
                             std::ranges::count(part.program.results, target) > 0;
      fates[buffer] = is_shared ? "stored, " + in_bytes(bytes_of(division.tensors[buffer])) : "";
    }
    parts += plans[n].description;
    kernels += plans[n].steps.size();
  }
  for (const int result : program.results) fates[result].clear();
  for (const int result : division.results) fates[result].clear();
  std::string between;
  for (std::size_t n = 0; n < fates.size(); ++n) {
    if (!fates[n].empty() && division.tensors[n].argument < 0)
      between += fmt::format("  {}: {}\n", division.tensors[n].name, fates[n]);
  }
  return fmt::format("{} kernel{} in {} part{}\n{}{}{}", kernels, kernels == 1 ? "" : "s",
                     plans.size(), plans.size() == 1 ? "" : "s",
                     between.empty() ? "" : "intermediates\n", between, parts);
}

void add_work(Step& step, const ir::Statement& statement, std::span<const ir::TensorInfo> tensors) {
  step.computed += (step.computed.empty() ? "" : ", ") + tensors[statement.target.tensor].name;
  for (const auto& [node, indices] : indices_by_node(statement)) {
    if (indices != 0) step.operations += node_cost(*node) * visited_points(statement, indices);
  }
  // Not all its indices: one may only number the parts of a split reduction.
  if (reduces(statement))
    step.operations += visited_points(statement, ir::indices_of(statement.body));
}

}  // namespace ricci::plan
