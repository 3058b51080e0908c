// (min) D[i,j] := A[i,k] + B[k,j]
//
// becomes
//
// (|) a := !(A[i,k] > -inf);  (|) b := !(B[k,j] > -inf)
// (min) quick[i,j] := A[i,k] + B[k,j] |> !(a || b) ? _ : 0       which drops a NaN
// (min) D[i,j] := A[i,k] + B[k,j] |> a || b ? _ : quick[i,j]
//
// Passing NaN on takes a third more instructions or worse, and only operands that could make one
// now pay for it.
#include <algorithm>
#include <bit>
#include <limits>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"
#include "plan/passes/sizes.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;
using ir::Op;
using ir::Statement;

bool is_worth_screening(const ir::Program& program, const Statement& statement,
                        const Target& target) {
  const double least = target.is_tiny ? 2 : kManyTerms;
  const ir::Expr& body = *statement.body;
  const auto is_reused = [&](const ExprPtr& operand) {
    return operand->op == Op::Read && is_affine(operand->access) &&
           program.tensors[operand->access.tensor].argument >= 0 &&
           count_points(statement, kept_indices(statement) & ~indices_of(operand->access)) >= least;
  };
  return (statement.reducer == ir::Reducer::Min || statement.reducer == ir::Reducer::Max) &&
         is_float(body.type) && (body.op == Op::Add || body.op == Op::Sub || body.op == Op::Mul) &&
         !statement.filter && !statement.scatters() &&
         std::popcount(kept_indices(statement)) <= kMaxRank &&
         count_points(statement, reduced_indices(statement)) >= least &&
         std::ranges::all_of(body.operands, is_reused);
}

void screen(ir::Program& program, Statement& statement) {
  const ExprPtr body = statement.body;
  const std::string name = program.tensors[statement.target.tensor].name;
  const auto add = [&](const PartRequest& request) {
    Part part = extract_part(program.tensors, statement, request);
    program.statements.push_back(std::move(part.statement));
    return part.value;
  };

  const ExprPtr infinity = ir::constant(std::numeric_limits<double>::infinity(), body->type);
  ExprPtr is_suspect;
  for (const int side : {0, 1}) {
    // The infinity that the reducer starts from is common, and harmless without its opposite.
    ExprPtr value = body->operands[side];
    if ((statement.reducer == ir::Reducer::Min) != (body->op == Op::Sub && side == 1))
      value = ir::apply(Op::Neg, {value});
    if (body->op == Op::Mul) value = ir::apply(Op::Abs, {value});
    const ExprPtr found = add({.name = name + ".suspect",
                               .body = ir::apply(Op::Not, {ir::apply(Op::Less, {value, infinity})}),
                               .kept = 0,
                               .reduced = ir::indices_of(value),
                               .reducer = ir::Reducer::Any});
    // Beside the product it looks cheap enough to be found again in every block.
    program.tensors[found->access.tensor].stays_stored = true;
    is_suspect = is_suspect ? ir::apply(Op::Or, {is_suspect, found}) : found;
  }
  const ExprPtr quick = add({.name = name + ".quick",
                             .body = body,
                             .kept = kept_indices(statement),
                             .reduced = reduced_indices(statement),
                             .reducer = statement.reducer});
  Statement& hasty = program.statements.back();
  hasty.drops_nan = true;
  hasty.finaliser = ir::apply(Op::Select, {ir::apply(Op::Not, {is_suspect}),
                                           ir::reduced(body->type), ir::constant(0.0, body->type)});
  statement.finaliser = ir::finalise(
      statement.finaliser, ir::apply(Op::Select, {is_suspect, ir::reduced(body->type), quick}));
}

}  // namespace

ir::Program screen_for_nan(ir::Program program, const Target& target) {
  expand_each(program, [&](Statement statement) {
    if (is_worth_screening(program, statement, target)) screen(program, statement);
    program.statements.push_back(std::move(statement));
  });
  return program;
}

}  // namespace ricci::plan
