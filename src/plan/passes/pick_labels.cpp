// p[i] := x[i,c] if c == label[i];  y[i,c] := c == label[i] ? 1 : 0
//
// becomes
//
// p[i] := 0 <= label[i] < 1000 ? x[i, label[i]] : 0;  y[i,c] := c == clip(label[i], -1, 1000) ? 1 :
// 0
//
// The sum has one term at most. In the map, labels of 64 bits would halve the lanes along c.
#include <algorithm>
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;
using ir::Op;
using ir::Statement;

struct Labelled {
  int index = -1;
  ExprPtr label = nullptr;
};

Labelled labelled_index(const ir::Expr& node) {
  if (node.op != Op::Equal && node.op != Op::NotEqual) return {};
  for (const int side : {0, 1}) {
    const ir::Expr& index = *node.operands[side];
    const ExprPtr& label = node.operands[1 - side];
    if (index.op == Op::Index && label->op == Op::Read &&
        !ir::contains(ir::indices_of(label), index.id))
      return {index.id, label};
  }
  return {};
}

ExprPtr clipped(const ExprPtr& label, std::int64_t low, ExprPtr high) {
  return ir::apply(Op::Min,
                   {ir::apply(Op::Max, {label, ir::constant(low, DType::I64)}), std::move(high)});
}

void try_picking(const ir::Program& program, Statement& sum) {
  if (!sum.filter || sum.filter->op != Op::Equal || sum.reducer != ir::Reducer::Sum ||
      !std::holds_alternative<ir::MapReduce>(sum.kind)) {
    return;
  }
  const auto [index, label] = labelled_index(*sum.filter);
  // A table that a kernel could hold a piece at a time would have to be there in full.
  const auto is_stored = [&](const ExprPtr& read) {
    return program.tensors[read->access.tensor].argument >= 0;
  };
  if (index < 0 || reduced_indices(sum) != ir::only(index) ||
      !std::ranges::all_of(reads_of(sum), is_stored))
    return;
  std::vector<ExprPtr> values(sum.indices.size());
  values[index] = clipped(label, 0, ir::known(sum.indices[index].extent - 1, DType::I64));
  const ExprPtr zero = identity_of(sum.reducer, sum.body->type);
  const ExprPtr term = ir::apply(Op::Add, {zero, with_values(sum.body, values)});
  sum.body = ir::finalise(
      std::exchange(sum.finaliser, nullptr),
      ir::apply(Op::Select, {ir::apply(Op::Equal, {values[index], label}), term, zero}));
  sum.filter = nullptr;
  sum = with_indices(sum, kept_indices(sum));
}

}  // namespace

ir::Program pick_labels(ir::Program program) {
  constexpr std::int64_t kMost = 1 << 30;
  for (Statement& statement : program.statements) {
    try_picking(program, statement);
    statement = rewrite(statement, [&](const ExprPtr&, const ExprPtr& node) {
      const auto [index, label] = labelled_index(*node);
      if (index < 0 || label->dtype != DType::I64 || statement.indices[index].extent > kMost)
        return node;
      return ir::apply(node->op,
                       {ir::index(index), clipped(label, -1, ir::constant(kMost, DType::I64))});
    });
  }
  return program;
}

}  // namespace ricci::plan
