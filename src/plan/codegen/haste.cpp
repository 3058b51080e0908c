#include "plan/codegen/haste.hpp"

#include <algorithm>
#include <array>

#include "plan/passes/edit.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;
using ir::Op;

/// Whether something like `eps` is added in it.
bool has_margin(const ExprPtr& expr) {
  const auto is_margin = [](const ExprPtr& term) {
    const double* value = term->op == Op::Constant ? std::get_if<double>(&term->value) : nullptr;
    return term->op == Op::Scalar || (value != nullptr && *value > 0 && *value < 0.01);
  };
  return std::ranges::any_of(ir::nodes_of({expr}), [&](const ExprPtr& node) {
    return node->op == Op::Add && std::ranges::any_of(ir::nodes_of({node->operands[1]}), is_margin);
  });
}

/// Finite data meets a pole often, as distances do on the diagonal, and most tiles would go twice.
bool has_pole(const ExprPtr& node, ir::IndexSet reduced) {
  constexpr std::array kWithPoles = {Op::Div, Op::Rsqrt, Op::Pow, Op::Log};
  if (std::ranges::count(kWithPoles, node->op) == 0) return false;
  const ExprPtr& x = node->operands[node->op == Op::Div ? 1 : 0];
  const ir::IndexSet indices = ir::indices_of(x);
  return (indices & reduced) != 0 && (indices & ~reduced) != 0 && !has_margin(x);
}

bool may_hide_nan(const ir::Expr& node) {
  return !is_float(node.type) || node.op == Op::Pow || node.op == Op::Hypot ||
         node.op == Op::CopySign;
}

}  // namespace

Nodes hasty_nodes(const ir::Statement& statement) {
  if (!reduces(statement) || statement.reducer != ir::Reducer::Sum) return {};
  const ir::IndexSet reduced = reduced_indices(statement);
  const std::vector<ExprPtr> nodes = ir::nodes_of({statement.body});
  Nodes hasty;
  std::vector<ExprPtr> hiding = {statement.filter};
  for (const ExprPtr& node : nodes) {
    if (node->zero_wins) hasty.insert(node.get());
    if (may_hide_nan(*node)) hiding.push_back(node);
  }
  if (hasty.empty() ||
      std::ranges::any_of(nodes, [&](const ExprPtr& node) { return has_pole(node, reduced); }))
    return {};
  for (const ExprPtr& node : ir::nodes_of(hiding)) hasty.erase(node.get());
  return hasty;
}

bool takes_factors(const ir::Statement& statement, const Nodes* hasty) {
  return fuses_product(statement) && (!statement.body->zero_wins ||
                                      (hasty != nullptr && hasty->contains(statement.body.get())));
}

}  // namespace ricci::plan
