#include "plan/passes/constraints.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/sizes.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;
using ir::Op;

constexpr int kCostly = 10;

/// The first operand of the outermost Select that has all uses of `_` in its second.
ExprPtr guard_of_reduction(const ir::Statement& statement) {
  for (ExprPtr node = statement.finaliser; node;) {
    std::vector<ExprPtr> users = children_of(*node);
    std::erase_if(users, [&](const ExprPtr& child) { return !uses_reduced(child); });
    if (users.size() != 1) break;
    if (node->op == Op::Select && users[0] == node->operands[1] &&
        (has_costly_terms(statement) || !conditions_of(node->operands[0]).constraints.empty())) {
      return node->operands[0];
    }
    node = users[0];
  }
  return nullptr;
}

ExprPtr guard_of_map(ExprPtr body) {
  while (body->op == Op::Cast) body = body->operands[0];
  const bool is_guarded = body->op == Op::Select && total_cost(body->operands[1]) >= kCostly &&
                          !conditions_of(body->operands[0]).constraints.empty();
  return is_guarded ? body->operands[0] : nullptr;
}

/// The reads whose padding makes a term that changes nothing.
std::vector<ExprPtr> harmless_reads(const ir::Statement& statement) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const ExprPtr& body = statement.body;
  double neutral = 0;
  std::vector<ExprPtr> reads = {body};
  if (statement.reducer == ir::Reducer::Sum) {
    if (body->op == Op::Mul || body->op == Op::Dot) reads = body->operands;
  } else if (statement.reducer == ir::Reducer::Max || statement.reducer == ir::Reducer::Min) {
    neutral = statement.reducer == ir::Reducer::Max ? -kInfinity : kInfinity;
  } else {
    return {};
  }
  std::erase_if(reads, [&](const ExprPtr& read) {
    return read->op != Op::Read || read->operands.empty() ||
           !is_constant(read->operands[0], neutral);
  });
  return reads;
}

}  // namespace

bool has_costly_terms(const ir::Statement& statement) {
  const bool compares =
      statement.reducer == ir::Reducer::Max || statement.reducer == ir::Reducer::Min;
  return total_cost(statement.body) >= kCostly ||
         (compares && count_points(statement, reduced_indices(statement)) >= kManyTerms);
}

ExprPtr guard_of(const ir::Statement& statement) {
  if (statement.scatters()) return nullptr;
  return reduces(statement) ? guard_of_reduction(statement) : guard_of_map(statement.body);
}

std::array<ir::Affine, 2> within(const ir::Affine& position, std::int64_t size) {
  return {position, position * -1 + ir::Affine{{}, size - 1}};
}

std::vector<ir::Affine> padding_constraints(const std::vector<ir::TensorInfo>& tensors,
                                            const ir::Statement& statement) {
  constexpr double kSafe = 0x1p60;
  std::vector<ir::Affine> constraints;
  if (!reduces(statement) || statement.has_fixed_order || !is_float(statement.body->type))
    return constraints;
  for (const ExprPtr& read : harmless_reads(statement)) {
    for (std::size_t axis = 0; axis < read->access.subscripts.size(); ++axis) {
      const auto& [affine, general, edge] = read->access.subscripts[axis];
      double reach = std::abs(static_cast<double>(affine.constant));
      for (const auto& [index, coefficient] : affine.terms) {
        reach += std::abs(static_cast<double>(coefficient)) *
                 static_cast<double>(statement.indices[index].extent);
      }
      if (general || edge != ir::Edge::Pad || reach > kSafe) continue;
      const auto both = within(affine, tensors[read->access.tensor].layout.shape[axis]);
      constraints.insert(constraints.end(), both.begin(), both.end());
    }
  }
  return constraints;
}

}  // namespace ricci::plan
