// y[i] := x[k[i] < 0 && -n <= k[i] ? k[i] + n : k[i]]
//
// becomes
//
// y[i] := x[i32(k[i]) < 0 ? i32(k[i]) + n : i32(k[i])]
//
// That is how a key counts from the end. The subscript has passed its check by then, so the key
// lies between -n and n, and twice as many fit a register.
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

constexpr ir::Interval kShort = {-(1 << 29), 1 << 29};

/// Whether it is `key < 0 && least <= key ? ... : key`, with a `least` that is short.
bool counts_from_end(const Statement& statement, const ir::Expr& position) {
  if (position.op != Op::Select || position.operands[0]->op != Op::And) return false;
  const ExprPtr& key = position.operands[2];
  const ir::Expr& below = *position.operands[0]->operands[0];
  const ir::Expr& above = *position.operands[0]->operands[1];
  return below.op == Op::Less && below.operands[0] == key && is_constant(below.operands[1], 0) &&
         above.op == Op::LessEqual && above.operands[1] == key &&
         kShort.contains(bounds_over(statement, *above.operands[0]));
}

ExprPtr narrowed(const ir::Expr& position) {
  const ExprPtr& key = position.operands[2];
  const ExprPtr narrow = ir::cast(key, DType::I32);
  const ExprPtr is_negative = position.operands[0]->operands[0];
  return rewrite(
      ir::apply(Op::Select, {is_negative, position.operands[1], key}),
      [&](const ExprPtr& old, const ExprPtr& node) { return old == key ? narrow : node; });
}

}  // namespace

ir::Program narrow_positions(ir::Program program, const Target& target) {
  for (Statement& statement : program.statements) {
    const auto gathers = [](const ir::Access& access) { return has_general_part(access); };
    if (target.is_gpu() || goes_in_order(statement) ||
        std::ranges::none_of(accesses_of(statement), gathers)) {
      continue;
    }
    statement = share_common(rewrite_accesses(share_common(statement), [&](ir::Access access) {
      const Dims& shape = program.tensors[access.tensor].layout.shape;
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        auto& [affine, general, edge] = access.subscripts[axis];
        if (general && affine == ir::Affine{} && edge == ir::Edge::None &&
            shape[axis] < kShort.high && counts_from_end(statement, *general)) {
          general = narrowed(*general);
        }
      }
      return access;
    }));
  }
  return program;
}

}  // namespace ricci::plan
