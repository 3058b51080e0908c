// y[o] := x[g,k] * w[o,g,k] * s[o,g]      with 32 narrow integers in a group, and 16 lanes
//
// becomes
//
// y[o] := s[o,g] * (x[g,k] * w[o,g,k] + x[g,k+16] * w[o,g,k+16])
//
// so that a group takes one round of a loop and one scaling, and the lanes meet once for a whole
// row. Where each weight serves many rows of x, the scaled weights are a statement of their own
// instead, which a kernel holds a block at a time.
#include <algorithm>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;
using ir::IndexSet;
using ir::Op;
using ir::Statement;

constexpr double kMostTerms = 16;
/// From so many rows on, the tiles of a plain product are quicker.
constexpr double kManyRows = 12;

void collect_factors(const ExprPtr& expr, std::vector<ExprPtr>& factors) {
  if (expr->op != Op::Mul || expr->zero_wins || expr->operands[0] == expr->operands[1])
    return factors.push_back(expr);
  for (const ExprPtr& operand : expr->operands) collect_factors(operand, factors);
}

/// Of those that `is_wanted` picks; null for none.
ExprPtr product_of(const Statement& statement, const std::function<bool(IndexSet)>& is_wanted) {
  std::vector<ExprPtr> factors;
  collect_factors(statement.body, factors);
  ExprPtr product;
  for (const ExprPtr& factor : factors) {
    if (is_wanted(ir::indices_of(factor)))
      product = product ? ir::apply(Op::Mul, {product, factor}) : factor;
  }
  return product;
}

struct Groups {
  /// Along which the weights are neighbours.
  int along = -1;
  /// The reduced indices that the scales lack.
  IndexSet within = 0;
  /// All those of the weights and their scales.
  IndexSet of_weights = 0;
};

std::optional<Groups> find_groups(const ir::Program& program, const Statement& statement) {
  const IndexSet reduced = reduced_indices(statement);
  const std::vector<ExprPtr> nodes = ir::nodes_of({statement.body});
  for (const ExprPtr& weights : nodes) {
    if (weights->op != Op::Read || !is_integer(weights->dtype) || size_of(weights->dtype) > 2 ||
        !is_affine(weights->access) || weights->access.subscripts.empty() ||
        program.tensors[weights->access.tensor].layout.strides.back() != 1) {
      continue;
    }
    const auto& terms = weights->access.subscripts.back().affine.terms;
    const auto along = std::ranges::find(terms, 1, &ir::Affine::Term::coefficient);
    if (along == terms.end() || !ir::contains(reduced, along->index)) continue;
    const IndexSet own = indices_of(weights->access);
    for (const ExprPtr& scales : nodes) {
      const IndexSet shared = indices_of(scales->access);
      if ((shared & reduced) != 0 && (shared & ~own) == 0 && !ir::contains(shared, along->index))
        return Groups{along->index, reduced & ~shared, own | reduced};
    }
  }
  return {};
}

void write_out(Statement& statement, const Groups& groups, std::int64_t lanes) {
  const std::int64_t length = statement.indices[groups.along].extent;
  while (length % lanes != 0) lanes /= 2;
  const double terms = count_points(statement, groups.within) / static_cast<double>(lanes);
  if (lanes < 4 || terms > kMostTerms) return;

  const ExprPtr scale =
      product_of(statement, [&](IndexSet own) { return (own & groups.within) == 0; });
  const ExprPtr term =
      product_of(statement, [&](IndexSet own) { return (own & groups.within) != 0; });
  ExprPtr total;
  for (int number = 0; number < static_cast<int>(terms); ++number) {
    ir::Substitution point = ir::keep_indices(statement.indices.size());
    point[groups.along].constant = number % (length / lanes) * lanes;
    std::int64_t rest = number / (length / lanes);
    for (const int index : ir::members(groups.within & ~ir::only(groups.along))) {
      point[index] = {{}, rest % statement.indices[index].extent};
      rest /= statement.indices[index].extent;
    }
    const ExprPtr value = substitute(term, point);
    total = total ? combine(ir::Reducer::Sum, total, value) : value;
  }
  statement.body = scale ? ir::apply(Op::Mul, {scale, total}) : total;
  statement.indices[groups.along].extent = lanes;
  const IndexSet left = (all_indices(statement) & ~groups.within) | ir::only(groups.along);
  statement = share_common(with_indices(std::move(statement), left));
}

void scale_first(ir::Program& program, Statement& statement, const Groups& groups) {
  const auto is_of_weights = [&](IndexSet own) { return (own & ~groups.of_weights) == 0; };
  const ExprPtr weights = product_of(statement, is_of_weights);
  const ExprPtr others = product_of(statement, [&](IndexSet own) { return !is_of_weights(own); });
  if (!weights || !others || std::popcount(ir::indices_of(weights)) > kMaxRank) return;
  Part part = extract_part(program.tensors, statement,
                           {.name = program.tensors[statement.target.tensor].name + ".weights",
                            .body = weights,
                            .kept = ir::indices_of(weights)});
  program.statements.push_back(std::move(part.statement));
  statement.body = ir::apply(Op::Mul, {others, part.value});
}

}  // namespace

ir::Program write_out_groups(ir::Program program, const Target& target) {
  if (target.is_gpu()) return program;
  expand_each(program, [&](Statement statement) {
    const bool is_plain_sum = rounds_by_order(statement) && !statement.filter &&
                              statement.reducer == ir::Reducer::Sum && !statement.scatters();
    if (const auto groups = is_plain_sum ? find_groups(program, statement) : std::nullopt) {
      count_points(statement, all_indices(statement) & ~groups->of_weights) < kManyRows
          ? write_out(statement, *groups, target.vector_bytes / size_of(statement.body->type))
          : scale_first(program, statement, *groups);
    }
    program.statements.push_back(std::move(statement));
  });
  return program;
}

}  // namespace ricci::plan
