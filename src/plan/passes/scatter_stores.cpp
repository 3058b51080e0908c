// y[k[n]] = v[n] if last[k[n]] == n      has one point for each element, and simply stores it.
//
// (max) y[k[n]] = v[n]
//
// becomes, on the CPU, two updates in order, of which the first makes each element forget its past:
//
// y[k[n]] = v[n];  y[k[n]] = max(y[k[n]], v[n])
#include "plan/passes/scatter_stores.hpp"

#include <algorithm>
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/ragged.hpp"
#include "plan/passes/share_updates.hpp"
#include "plan/passes/targets.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;
using ir::Op;
using ir::Reducer;
using ir::Statement;

/// Whether it is the only index along which points may collide.
bool numbers_points(const Statement& scatter, const ir::Expr& node) {
  return node.op == Op::Index &&
         (all_indices(scatter) & ~parallel_indices(scatter)) == ir::only(node.id);
}

/// Whether all the points of one element read the same.
bool goes_with_element(const Statement& scatter, const ir::Expr& read) {
  const auto is_of_target = [&](const ir::Subscript& own) {
    return std::ranges::any_of(scatter.target.subscripts, [&](const ir::Subscript& other) {
      return other.edge == ir::Edge::None && ir::same_subscripts({0, {own}}, {0, {other}});
    });
  };
  return read.op == Op::Read && std::ranges::all_of(read.access.subscripts, is_of_target);
}

/// A GPU's update has no filter, so the points that fail it go outside the tensor.
Statement without_filter(const ir::Program& program, Statement update) {
  std::vector<ir::Subscript>& subscripts = update.target.subscripts;
  const auto axis = std::ranges::find_if(subscripts, [](auto& each) { return !!each.general; });
  const ExprPtr position = position_on(
      *axis, program.tensors[update.target.tensor].layout.shape[axis - subscripts.begin()]);
  const ExprPtr outside = ir::constant(std::int64_t{-1}, DType::I64);
  *axis = {{},
           ir::apply(Op::Select, {std::exchange(update.filter, nullptr), position, outside}),
           ir::Edge::Pad};
  return update;
}

/// Whether a term may be taken twice, and storing the terms keeps their order.
bool is_repeatable(const Statement& scatter, DType stored) {
  const Reducer reducer = scatter.reducer;
  if (reducer == Reducer::All || reducer == Reducer::Any) return stored == DType::Bool;
  if ((reducer != Reducer::Max && reducer != Reducer::Min) ||
      scatter.body->type != ir::compute_type(stored) || stored == DType::U64)
    return false;
  return is_float(stored) || ir::values_of(stored).contains(bounds_over(scatter, *scatter.body));
}

bool does_last_win(const Statement& scatter) {
  return (ir::indices_of(scatter.body) & ~parallel_indices(scatter)) == 0 ||
         (scatter.reducer == Reducer::Max && numbers_points(scatter, *scatter.body));
}

}  // namespace

bool names_one_point(const Statement& scatter) {
  return std::ranges::any_of(conditions_of(scatter.filter).others, [&](const ExprPtr& condition) {
    const std::vector<ExprPtr>& sides = condition->operands;
    return condition->op == Op::Equal &&
           ((numbers_points(scatter, *sides[0]) && goes_with_element(scatter, *sides[1])) ||
            (numbers_points(scatter, *sides[1]) && goes_with_element(scatter, *sides[0])));
  });
}

bool may_become_stores(const ir::Program& program, const Statement& scatter) {
  return scatter.scatters() && scatter.write == ir::Write::Replace && !scatter.finaliser &&
         has_general_part(scatter.target) && ragged_ranges(scatter).empty() &&
         !reads_target(program.tensors, scatter);
}

std::optional<std::vector<Statement>> as_stores(const ir::Program& program,
                                                const Statement& scatter, const Target& target) {
  if (!may_become_stores(program, scatter)) return {};
  if (std::get<ir::Scatter>(scatter.kind).last_wins || names_one_point(share_common(scatter))) {
    return {{target.is_gpu() ? without_filter(program, scatter)
                             : partition_target(program, scatter, target)}};
  }
  if (sorts_points(program, scatter, target) || reduced_indices(scatter) != 0 ||
      !is_repeatable(scatter, program.tensors[scatter.target.tensor].dtype) ||
      copies_for(program, scatter, target) > 1)
    return {};
  std::vector<Statement> updates = {partition_target(program, scatter, target)};
  if (does_last_win(scatter)) return updates;
  Statement& again = updates.emplace_back(updates.front());
  again.body = combine(again.reducer, element_at(program.tensors, again.target), again.body);
  return updates;
}

}  // namespace ricci::plan
