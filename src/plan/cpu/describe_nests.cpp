#include "plan/cpu/describe_nests.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <array>
#include <vector>

#include "ir/print.hpp"
#include "plan/codegen/describe.hpp"

namespace ricci::plan {
namespace {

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
  for (const Unroll& choice : tile.choices)
    parts.push_back("each " + stage.statement.indices[choice.index].name);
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
  const char* when = stage.parent < 0    ? ""
                     : stage.is_prepared ? "made ahead, and kept: "
                                         : kWhen[static_cast<int>(stage.level)];
  text += fmt::format("{0:{1}}{2}{3}\n{0:{1}}  loops: {4}\n{0:{1}}  tile: {5}\n", "", indent, when,
                      to_string(stage.statement, nest.tensors), loops_of(stage), tile_of(stage));
  for (int child = 0; child < number; ++child) {
    if (nest.stages[child].parent == number) describe_stage(text, nest, child, indent + 2);
  }
}

}  // namespace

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
    if (nests[n].stages.back().statement.scatters()) text += ", scatters";
    if (nests[n].sweep && !nests[n].sweep->blocks.empty()) text += ", sweeps over blocks";
    text += step.check ? ", checks a subscript\n" : "\n";
    for (const int member : nests[n].members()) describe_stage(text, nests[n], member, 2);
  }
  return text;
}

}  // namespace ricci::plan
