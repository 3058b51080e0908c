// check (i < 0 ? i + n : i);  y[i] := x[i < 0 ? i + n : i, k[i]]
//
// becomes
//
// y[i] := x[i, k[i]]
//
// Once a key is inlined, as an `arange` or a cast of bytes is, its bounds may tell what its own op
// could not: which way a choice goes, that a check passes, or that a read needs no gather.
#include <algorithm>
#include <optional>
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;
using ir::Op;
using ir::Statement;

bool never_holds(const Statement& statement, const ir::Expr& condition) {
  if (condition.op != Op::Less || condition.operands[0]->type != DType::I64) return false;
  return bounds_over(statement, *condition.operands[0]).low >=
         bounds_over(statement, *condition.operands[1]).high;
}

Statement settled(const std::vector<ir::TensorInfo>& tensors, const Statement& statement) {
  return rewrite(statement, [&](const ExprPtr&, const ExprPtr& node) {
    if (node->op == Op::Select && node->type == DType::I64) {
      const ExprPtr& test = node->operands[0];
      const bool fails = never_holds(statement, test->op == Op::And ? *test->operands[0] : *test);
      return fails ? node->operands[2] : node;
    }
    if (node->op != Op::Read || !has_general_part(node->access)) return node;
    ir::Access access = node->access;
    for (std::size_t axis = 0; axis < access.subscripts.size(); ++axis) {
      ir::Subscript& subscript = access.subscripts[axis];
      if (!subscript.general || subscript.edge != ir::Edge::None) continue;
      const std::optional<ir::Affine> affine = affine_of(*position_of(subscript));
      if (affine && stays_inside(statement, *affine, tensors[access.tensor].layout.shape[axis]))
        subscript = {*affine};
    }
    return with_access(*node, std::move(access));
  });
}

bool surely_passes(const Statement& statement) {
  const ir::SubscriptCheck* check = statement.check();
  return check != nullptr && check->size && statement.body->op == Op::BitXor &&
         ir::Interval{0, *check->size - 1}.contains(
             bounds_over(statement, *statement.body->operands[0]));
}

}  // namespace

ir::Program settle_positions(ir::Program program) {
  const auto may_settle = [](const Statement& statement) {
    const auto gathers = [](const ExprPtr& read) { return has_general_part(read->access); };
    return !goes_in_order(statement) && count_points(statement, all_indices(statement)) > 0 &&
           (statement.check() || std::ranges::any_of(reads_of(statement), gathers));
  };
  if (std::ranges::none_of(program.statements, may_settle)) return program;
  for (Statement& statement : program.statements) {
    if (may_settle(statement)) statement = settled(program.tensors, statement);
  }
  std::erase_if(program.statements, surely_passes);
  return drop_unused(std::move(program));
}

}  // namespace ricci::plan
