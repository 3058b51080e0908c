#include "plan/cpu/emit/branches.hpp"

#include <algorithm>
#include <unordered_set>

#include "ir/rewrite/walk.hpp"
#include "plan/passes/edit.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;

/// In instructions.
constexpr int kWorthABranch = 10;

/// The nodes that the statement needs even if `choice` never takes this side.
std::unordered_set<const ir::Expr*> needed_without(const ir::Statement& statement,
                                                   const ExprPtr& choice, int side) {
  std::unordered_set<const ir::Expr*> needed;
  std::vector<ExprPtr> pending = {statement.body, statement.filter, statement.finaliser};
  for (const ir::Subscript& subscript : statement.target.subscripts)
    pending.push_back(subscript.general);
  while (!pending.empty()) {
    const ExprPtr node = pending.back();
    pending.pop_back();
    if (!node || !needed.insert(node.get()).second) continue;
    std::vector<ExprPtr> children = children_of(*node);
    if (node == choice) children[side] = nullptr;
    pending.insert(pending.end(), children.begin(), children.end());
  }
  return needed;
}

bool is_data(const ExprPtr& node) {
  return node->op == ir::Op::Read || node->op == ir::Op::Reduced;
}

}  // namespace

Branches find_branches(const Stage& stage, const IndicesByNode& indices) {
  const ir::Statement& statement = stage.statement;
  Branches branches;
  for (const ExprPtr& node :
       ir::nodes_of({stage.reduced.empty() ? statement.body : nullptr, statement.finaliser})) {
    if (node->op != ir::Op::Select || !is_float(node->type)) continue;
    const ExprPtr& condition = node->operands[0];
    if (ir::contains(indices.at(condition.get()), stage.tile.vector_index()) ||
        total_cost(node) < kWorthABranch ||
        std::ranges::any_of(ir::nodes_of({condition}), is_data)) {
      continue;
    }
    std::vector<ExprPtr> shared;
    int spared = 0;
    for (const int side : {1, 2}) {
      const auto needed = needed_without(statement, node, side);
      int own = 0;
      for (const ExprPtr& each : ir::nodes_of({node->operands[side]})) {
        if (needed.contains(each.get())) {
          shared.push_back(each);
        } else {
          own += node_cost(*each);
        }
      }
      spared = std::max(spared, own);
    }
    if (spared >= kWorthABranch) branches[node.get()] = std::move(shared);
  }
  return branches;
}

}  // namespace ricci::plan
