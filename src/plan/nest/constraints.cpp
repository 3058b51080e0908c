#include "plan/nest/constraints.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "plan/passes/edit.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;
using ir::Op;

void add(Conditions& conditions, const ExprPtr& condition, int depth) {
  constexpr int kDeepest = 8;
  const Op op = condition->op;
  if (op == Op::And && depth < kDeepest) {
    for (const ExprPtr& part : condition->operands) add(conditions, part, depth + 1);
    return;
  }
  const bool compares = op == Op::Less || op == Op::LessEqual || op == Op::Equal;
  const auto left = compares ? affine_of(*condition->operands[0]) : std::nullopt;
  const auto right = left ? affine_of(*condition->operands[1]) : std::nullopt;
  if (!right) return conditions.others.push_back(condition);
  const ir::Affine gap = *right + *left * -1;
  conditions.constraints.push_back(gap + ir::Affine{{}, op == Op::Less ? -1 : 0});
  if (op == Op::Equal) conditions.constraints.push_back(gap * -1);
}

/// The first operand of the outermost Select that has all uses of `_` in its second.
ExprPtr guard_of_reduction(const ExprPtr& finaliser) {
  const auto uses_it = [](const ExprPtr& expr) {
    return std::ranges::any_of(ir::nodes_of({expr}),
                               [](const ExprPtr& node) { return node->op == Op::Reduced; });
  };
  for (ExprPtr node = finaliser; node;) {
    std::vector<ExprPtr> users = children_of(*node);
    std::erase_if(users, [&](const ExprPtr& child) { return !uses_it(child); });
    if (users.size() != 1) break;
    if (node->op == Op::Select && users[0] == node->operands[1] &&
        !conditions_of(node->operands[0]).constraints.empty()) {
      return node->operands[0];
    }
    node = users[0];
  }
  return nullptr;
}

ExprPtr guard_of_map(ExprPtr body) {
  constexpr int kCostly = 10;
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
    if (body->op == Op::Mul) reads = body->operands;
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

/// The chance that the sum of two uniform numbers around 0, of these widths, is below `x`.
double share_below(double x, double wide, double narrow) {
  if (x > 0) return 1 - share_below(-x, wide, narrow);
  const double from_end = std::max(x + (wide + narrow) / 2, 0.0);
  return from_end < narrow ? from_end * from_end / (2 * wide * narrow) : 0.5 + x / wide;
}

}  // namespace

Conditions conditions_of(const ExprPtr& condition) {
  Conditions conditions;
  if (condition) add(conditions, condition, 0);
  return conditions;
}

ExprPtr guard_of(const ir::Statement& statement) {
  if (statement.scatters) return nullptr;
  return reduces(statement) ? guard_of_reduction(statement.finaliser)
                            : guard_of_map(statement.body);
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

bool is_exact(const ir::Affine& constraint, const Tile& tile, ir::IndexSet reduced) {
  const auto varies = [&](const Unroll& unroll) {
    return unroll.span() > 1 && constraint.coefficient(unroll.index) != 0;
  };
  return (indices_of(constraint) & reduced) != 0 && !varies(tile.column) && !varies(tile.row);
}

bool skips_padding(const ir::Affine& constraint, const Tile& tile, ir::IndexSet reduced) {
  return is_exact(constraint, tile, reduced) && constraint.coefficient(tile.inner.index) == 0;
}

Shares shares_of(const ir::Affine& constraint, const ir::Statement& statement, const Tile& tile) {
  double middle = static_cast<double>(constraint.constant) + 0.5;
  double slack = 0;
  double wide = 1;
  double narrow = 0;
  for (const auto& [index, coefficient] : constraint.terms) {
    const auto step = static_cast<double>(coefficient);
    const auto extent = static_cast<double>(statement.indices[index].extent);
    middle += step * (extent - 1) / 2;
    if (index != tile.inner.index) {
      slack += std::abs(step) * (std::min(static_cast<double>(tile.span(index)), extent) - 1) / 2;
    }
    narrow = std::max(narrow, std::min(wide, std::abs(step) * extent));
    wide = std::max(wide, std::abs(step) * extent);
  }
  const auto below = [&](double x) { return std::clamp(share_below(x, wide, narrow), 0.0, 1.0); };
  return {1 - below(-middle - slack), 1 - below(-middle + slack)};
}

}  // namespace ricci::plan
