#include "plan/gpu/row_algebra.hpp"

#include "ir/rewrite/edit.hpp"
#include "ir/rewrite/rewrite.hpp"

namespace ricci::plan::gpu {
namespace {

using ir::ExprPtr;
using ir::Op;

bool has(const ExprPtr& expr, int index) { return ir::contains(ir::indices_of(expr), index); }

ExprPtr one_like(const ExprPtr& expr) { return ir::constant(1.0, expr->type); }

/// `total` may be null, for 1.
ExprPtr scaled(const ExprPtr& total, Op op, const ExprPtr& factor) {
  if (!total && op == Op::Mul) return factor;
  return ir::apply(op, {total ? total : one_like(factor), factor});
}

/// Sorts a further factor or divisor into its place.
std::optional<Weighted> with_factor(Weighted whole, Op op, const ExprPtr& factor, int keys,
                                    int columns) {
  ExprPtr& place = has(factor, columns) ? whole.value
                   : has(factor, keys)  ? whole.weight
                                        : whole.row_factor;
  place = scaled(place, op, factor);
  return whole;
}

}  // namespace

bool same(const ExprPtr& a, const ExprPtr& b) {
  const ir::Statement both =
      share_common(ir::Statement{.indices = {}, .target = {}, .body = a, .filter = b});
  return both.body == both.filter;
}

bool is_short(const ExprPtr& expr) {
  constexpr std::size_t kMostNodes = 400;
  return ir::nodes_of({expr}).size() <= kMostNodes;
}

ExprPtr bare(ExprPtr expr, Rounding rounding) {
  const auto rounds = [](const ir::Expr& node) {
    return node.op == Op::Cast && size_of(node.dtype) == 2 && node.type == DType::F32 &&
           node.operands[0]->type == DType::F32;
  };
  while (expr->op == Op::StopGradient || (rounding == Rounding::Goes && rounds(*expr)))
    expr = expr->operands[0];
  return expr;
}

ExprPtr assuming(const ExprPtr& filter, const ExprPtr& expr) {
  if (!filter) return expr;
  return rewrite(expr, [&](const ExprPtr& original, const ExprPtr& node) {
    return node->op == Op::Select && same(original->operands[0], filter) ? node->operands[1] : node;
  });
}

std::optional<Exponential> as_exponential(const ExprPtr& expr, int keys) {
  const ExprPtr power = bare(expr, Rounding::Goes);
  if (power->op != Op::Exp || !has(power, keys)) return {};
  Exponential found{power->operands[0], ir::constant(0.0, power->type)};
  while (true) {
    const ExprPtr node = bare(found.score, Rounding::Goes);
    if ((node->op != Op::Sub && node->op != Op::Add) || has(node->operands[1], keys)) return found;
    // A number that is merely added belongs to the score.
    if (node->op == Op::Add && node->operands[1]->op != Op::Neg) return found;
    found = {node->operands[0],
             ir::apply(node->op == Op::Sub ? Op::Add : Op::Sub, {found.shift, node->operands[1]})};
  }
}

std::optional<Weighted> as_weighted(const ExprPtr& expr, int keys, int columns) {
  // Each level is a factor, and a deep expression may share its nodes.
  if (!is_short(expr)) return {};
  if (const auto exponential = as_exponential(expr, keys); exponential && !has(expr, columns))
    return Weighted{*exponential, ir::reduced(expr->type)};
  const ExprPtr node = bare(expr, Rounding::Goes);
  const std::vector<ExprPtr>& operands = node->operands;
  if ((node->op == Op::Mul || node->op == Op::Div) && operands[0] != operands[1]) {
    for (int n = 0; n < (node->op == Op::Mul ? 2 : 1); ++n) {
      if (const auto inner = as_weighted(operands[n], keys, columns))
        return with_factor(*inner, node->op, operands[1 - n], keys, columns);
    }
  }
  if (node->op != Op::Select || has(node, columns)) return {};
  const int chosen = is_constant(operands[1], 0) ? 2 : 1;
  std::optional<Weighted> inner = is_constant(operands[3 - chosen], 0)
                                      ? as_weighted(operands[chosen], keys, columns)
                                      : std::nullopt;
  if (!inner) return {};
  std::vector<ExprPtr> choice = operands;
  choice[chosen] = inner->weight;
  inner->weight = ir::apply(Op::Select, std::move(choice));
  return inner;
}

}  // namespace ricci::plan::gpu
