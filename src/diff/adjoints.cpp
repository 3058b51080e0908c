#include "diff/adjoints.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "diff/algebra.hpp"

namespace ricci::diff {
namespace {

using Nodes = std::unordered_set<ExprPtr>;

Nodes find_active(const std::vector<ExprPtr>& nodes, const Activity& activity) {
  Nodes active;
  for (const ExprPtr& node : nodes) {
    if (!is_inexact(node->type) || !has_slope(node->op)) continue;
    const auto varies = [&](const ExprPtr& operand) { return active.contains(operand); };
    if ((node->op == Op::Read && activity[node->access.tensor]) ||
        std::ranges::any_of(node->operands, varies)) {
      active.insert(node);
    }
  }
  return active;
}

/// The nodes whose value is the body's wherever it counts: the body, and the branches of a choice
/// among those that nothing else uses.
Nodes find_outcomes(const std::vector<ExprPtr>& nodes) {
  std::unordered_map<ExprPtr, int> users;
  for (const ExprPtr& node : nodes) {
    for (const ExprPtr& operand : node->operands) ++users[operand];
  }
  Nodes outcomes = {nodes.back()};
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if ((*node)->op != Op::Select || !outcomes.contains(*node)) continue;
    for (const int branch : {1, 2}) {
      if (users[(*node)->operands[branch]] == 1) outcomes.insert((*node)->operands[branch]);
    }
  }
  return outcomes;
}

/// The two parts of a complex number get their shares one at a time.
ExprPtr add(const ExprPtr& a, const ExprPtr& b) {
  if (a->op != Op::Complex || b->op != Op::Complex) return a + b;
  const auto part = [&](int n) {
    if (is_constant(a->operands[n], 0)) return b->operands[n];
    return is_constant(b->operands[n], 0) ? a->operands[n] : a->operands[n] + b->operands[n];
  };
  return call(Op::Complex, part(0), part(1));
}

Adjoint sum_of(const Adjoint& a, const Adjoint& b) {
  if (a.guard == b.guard) return {add(a.value, b.value), a.guard};
  return {where(a.guard, a.value, 0) + where(b.guard, b.value, 0),
          a.guard && b.guard ? call(Op::Or, a.guard, b.guard) : nullptr};
}

}  // namespace

bool is_active(const ExprPtr& expr, const Activity& activity) {
  return find_active(ir::nodes_of({expr}), activity).contains(expr);
}

std::vector<ReadAdjoint> adjoints_of_reads(const std::vector<ir::TensorInfo>& tensors,
                                           const ir::Statement& statement, const Activity& activity,
                                           const ExprPtr& result, const Adjoint& seed) {
  const std::vector<ExprPtr> nodes = ir::nodes_of({statement.body});
  const Nodes active = find_active(nodes, activity);
  // Within a loop, the result is in memory anyway.
  const Nodes outcomes =
      statement.recurs() && result != statement.body ? find_outcomes(nodes) : Nodes{statement.body};
  std::unordered_map<ExprPtr, Adjoint> adjoints = {{statement.body, seed}};
  std::vector<ReadAdjoint> reads;
  for (auto place = nodes.rbegin(); place != nodes.rend(); ++place) {
    const ExprPtr& node = *place;
    if (!active.contains(node) || !adjoints.contains(node)) continue;
    const Adjoint own = adjoints.at(node);
    const auto hand_down = [&](const ExprPtr& operand, Adjoint part) {
      // The guard stays outermost, so that nothing from a branch that was not chosen gets through.
      part.guard = ir::both(own.guard, part.guard);
      const auto [entry, is_new] = adjoints.try_emplace(operand, part);
      if (!is_new) entry->second = sum_of(entry->second, part);
    };

    if (node->op == Op::Read) {
      if (activity[node->access.tensor]) reads.push_back({node->access, own});
      if (node->operands.empty() || !active.contains(node->operands[0])) continue;
      if (const ExprPtr inside = is_inside(tensors, statement, node->access)) {
        hand_down(node->operands[0], {own.value, call(Op::Not, inside)});
      }
    } else if (node->op == Op::Mul && node->operands[0] == node->operands[1]) {
      hand_down(node->operands[0], {times(2 * own.value, node->operands[0])});
    } else {
      for (int n = 0; n < std::ssize(node->operands); ++n) {
        if (!active.contains(node->operands[n])) continue;
        hand_down(node->operands[n],
                  pull_back(*node, n, outcomes.contains(node) ? result : node, own.value));
      }
    }
  }
  return reads;
}

}  // namespace ricci::diff
