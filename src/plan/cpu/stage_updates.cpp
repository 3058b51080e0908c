#include "plan/cpu/stage_updates.hpp"

#include <algorithm>
#include <bit>
#include <unordered_set>
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/share_updates.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;

/// Instructions for each point that repay a store and a load, and points that repay the compiling.
constexpr int kLeastCost = 4;
constexpr double kLeastPoints = 1 << 13;

/// The largest costly expressions that vary along the innermost loop and do not read the target.
std::unordered_set<const ir::Expr*> find_independent(const std::vector<ir::TensorInfo>& tensors,
                                                     const Stage& stage, int least_cost) {
  const ir::Statement& update = stage.statement;
  std::unordered_set<const ir::Expr*> dependent;
  std::vector<ExprPtr> candidates = {update.body, update.filter};
  for (const ir::Subscript& subscript : update.target.subscripts)
    candidates.push_back(subscript.general);
  const auto is_dependent = [&](const ExprPtr& node) { return dependent.contains(node.get()); };
  for (const ExprPtr& node : nodes_of(update)) {
    const std::vector<ExprPtr> children = children_of(*node);
    const int tensor = node->op == ir::Op::Read ? node->access.tensor : -1;
    if (std::ranges::any_of(children, is_dependent) || tensor == update.target.tensor ||
        (tensor >= 0 && may_alias(tensors[tensor], tensors[update.target.tensor]))) {
      dependent.insert(node.get());
      candidates.insert(candidates.end(), children.begin(), children.end());
    }
  }
  std::unordered_set<const ir::Expr*> chosen;
  for (const ExprPtr& node : candidates) {
    const ir::IndexSet indices = indices_of(node);
    if (ir::contains(indices, stage.kept.back()) && std::popcount(indices) <= kMaxRank &&
        !is_dependent(node) && total_cost(node) >= least_cost) {
      chosen.insert(node.get());
    }
  }
  return chosen;
}

}  // namespace

std::vector<Stage> stage_update(std::vector<ir::TensorInfo>& tensors, Stage& stage,
                                const Target& target) {
  const ir::Statement update = stage.statement;
  if (!update.scatters() || stage.tile.lanes > 1 || stage.kept.empty() || !stage.ragged.empty() ||
      (!target.is_tiny && count_points(update, all_indices(update)) < kLeastPoints)) {
    return {};
  }
  const auto chosen = find_independent(tensors, stage, target.is_tiny ? 1 : kLeastCost);
  std::vector<Stage> packs;
  stage.statement = rewrite(update, [&](const ExprPtr& original, const ExprPtr& node) {
    if (!chosen.contains(original.get())) return node;
    const std::string name = tensors[update.target.tensor].name + ".ahead";
    Part part =
        extract_part(tensors, update, {.name = name, .body = node, .kept = indices_of(node)});
    Stage& pack = packs.emplace_back(Stage{std::move(part.statement), true});
    pack.level = Level::Slice;
    pack.axis_order = ir::members(all_indices(pack.statement));
    return part.value;
  });
  if (packs.empty()) return packs;
  stage.in_turn = kept_indices(update) & ~parallel_indices(update);
  // The packs stay in the first cache, and leave the second to the target.
  stage.slice_terms = static_cast<double>(target.l1_bytes) / 32;
  return packs;
}

}  // namespace ricci::plan
