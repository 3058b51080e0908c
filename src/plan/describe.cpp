#include "plan/describe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "ir/print.hpp"
#include "ir/rewrite/edit.hpp"
#include "plan/emit/nodes.hpp"
#include "plan/passes/edit.hpp"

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

std::string tile_of(const Stage& stage) {
  const Tile& tile = stage.tile;
  std::vector<std::string> parts;
  for (const Unroll* unroll : {&tile.row, &tile.column, &tile.inner}) {
    if (unroll->index < 0) continue;
    const std::string& name = stage.statement.indices[unroll->index].name;
    if (unroll->index == tile.vector_index()) {
      parts.push_back(fmt::format("{} by {} × {} lanes", name, unroll->copies, tile.lanes));
    } else if (unroll->copies > 1) {
      parts.push_back(fmt::format("{} by {}", name, unroll->copies));
    }
  }
  if (!tile.window.terms.empty()) parts.emplace_back("sharing the loads of a window");
  if (stage.turns_stores) parts.emplace_back("stored transposed");
  return parts.empty() ? "one element" : fmt::format("{}", fmt::join(parts, ", "));
}

std::string loops_of(const Stage& stage) {
  std::vector<std::string> parts;
  for (const std::vector<int>* indices : {&stage.kept, &stage.reduced}) {
    for (const int index : *indices) {
      const std::int64_t pieces = stage.cuts[index].pieces;
      parts.push_back(
          fmt::format("{} over {}", stage.statement.indices[index].name, stage.extents[index]));
      if (pieces > 1) parts.back() += fmt::format(" in {} blocks", pieces);
    }
  }
  return parts.empty() ? "none" : fmt::format("{}", fmt::join(parts, ", "));
}

void describe_stage(std::string& text, const Nest& nest, int number, int indent) {
  constexpr std::array kWhen = {"for each block: ", "for each slice: ", "for each panel: "};
  const Stage& stage = nest.stages[number];
  const char* when = stage.parent < 0 ? "" : kWhen[static_cast<int>(stage.level)];
  text += fmt::format("{0:{1}}{2}{3}\n{0:{1}}  loops: {4}\n{0:{1}}  tile: {5}\n", "", indent, when,
                      to_string(stage.statement, nest.tensors), loops_of(stage), tile_of(stage));
  for (int child = 0; child < number; ++child) {
    if (nest.stages[child].parent == number) describe_stage(text, nest, child, indent + 2);
  }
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

std::string describe(const ir::Program& program, const Plan& plan, std::span<const Nest> nests) {
  std::string text = describe_intermediates(program, plan, [&](std::size_t kernel, int tensor) {
    const int holder = nests[kernel].holder_of(tensor);
    return holder >= 0 && !nests[kernel].stages[holder].is_pack;
  });
  for (std::size_t n = 0; n < nests.size(); ++n) {
    const Step& step = plan.steps[n];
    text += fmt::format("kernel {}: {} task{}", n + 1, step.tasks, step.tasks == 1 ? "" : "s");
    if (step.scratch_bytes > 0) {
      text +=
          ", " + in_bytes(static_cast<double>(step.scratch_bytes)) + " of scratch for each thread";
    }
    if (nests[n].stages.back().statement.scatters) text += ", scatters";
    text += step.check ? ", checks a subscript\n" : "\n";
    describe_stage(text, nests[n], nests[n].root(), 2);
  }
  return text;
}

}  // namespace ricci::plan
