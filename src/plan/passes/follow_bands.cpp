// y[i] := where(abs(i - j) <= 2, A[i,j] * x[j], 0)
//
// becomes
//
// y[i] := A[i, pad(i+a-2)] * x[pad(i+a-2)] if 0 <= i+a-2 && i+a-2 < n      with five values of a
//
// in which neighbouring elements take their terms in step, and so share a vector.
#include <algorithm>
#include <optional>
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/constraints.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"

namespace ricci::plan {
namespace {

using ir::Affine;
using ir::ExprPtr;
using ir::Op;
using ir::Statement;

/// The index takes `width` values from `first` on.
struct Band {
  int index = -1;
  Affine first;
  std::int64_t width = 0;
};

std::optional<Band> find_band(const Statement& statement, const ExprPtr& condition) {
  constexpr std::int64_t kNarrow = 4;
  const std::vector<Affine> constraints = ir::conditions_of(condition).constraints;
  for (const int index : ir::members(reduced_indices(statement))) {
    for (const Affine& lower : constraints) {
      if (lower.coefficient(index) != 1 || lower.terms.size() < 2) continue;
      for (const Affine& upper : constraints) {
        const Affine gap = lower + upper;
        if (gap.terms.empty() && gap.constant > 0 &&
            gap.constant < statement.indices[index].extent / kNarrow) {
          return Band{index, Affine::of(index) + lower * -1, gap.constant + 1};
        }
      }
    }
  }
  return std::nullopt;
}

/// Null unless it is as plain as the condition.
ExprPtr opposite(const ExprPtr& condition) {
  if (condition->op == Op::Not) return condition->operands[0];
  const std::vector<ExprPtr>& operands = condition->operands;
  if (condition->op == Op::Or) {
    const ExprPtr a = opposite(operands[0]);
    const ExprPtr b = a ? opposite(operands[1]) : nullptr;
    return b ? both(a, b) : nullptr;
  }
  if ((condition->op != Op::Less && condition->op != Op::LessEqual) || is_float(operands[0]->type))
    return nullptr;
  return ir::apply(condition->op == Op::Less ? Op::LessEqual : Op::Less,
                   {operands[1], operands[0]});
}

/// Makes a filter of a choice between a term inside a band, and nothing outside it.
void filter_by_choice(Statement& statement) {
  const ExprPtr choice = statement.body;
  if (choice->op != Op::Select) return;
  const ExprPtr nothing = identity_of(statement.reducer, choice->type);
  for (const int side : {1, 2}) {
    const ir::Expr& other = *choice->operands[3 - side];
    if (other.op != Op::Constant || other.value != nothing->value) continue;
    const ExprPtr inside = side == 1 ? choice->operands[0] : opposite(choice->operands[0]);
    if (!find_band(statement, inside)) continue;
    statement.filter = both(statement.filter, inside);
    statement.body = choice->operands[side];
    return;
  }
}

Statement along(const std::vector<ir::TensorInfo>& tensors, Statement statement, const Band& band) {
  ir::Substitution shift = ir::keep_indices(statement.indices.size());
  shift[band.index] = Affine::of(band.index) + band.first;
  const auto ends = within(shift[band.index], statement.indices[band.index].extent);
  statement.indices[band.index].extent = band.width;
  statement = substitute(std::move(statement), shift);

  auto [constraints, others] = ir::conditions_of(std::exchange(statement.filter, nullptr));
  constraints.insert(constraints.end(), ends.begin(), ends.end());
  for (const Affine& constraint : constraints) {
    if (bounds_in(statement, constraint).low >= 0) continue;
    others.push_back(
        ir::apply(Op::LessEqual, {ir::constant(false, DType::I64), ir::position_of({constraint})}));
  }
  for (const ExprPtr& condition : others) statement.filter = both(statement.filter, condition);
  return share_common(pad_reads(tensors, statement));
}

}  // namespace

ir::Program follow_bands(ir::Program program, const Target& target) {
  const std::vector<bool> is_intermediate = find_intermediates(program);
  for (Statement& statement : program.statements) {
    if (!reduces(statement) || goes_in_order(statement) || finds_position(statement.reducer))
      continue;
    filter_by_choice(statement);
    while (const std::optional<Band> band = find_band(statement, statement.filter)) {
      const auto is_better_tiled = [&](const ExprPtr& read) {
        constexpr std::int64_t kMatrixDepth = 16;
        const ir::IndexSet named = indices_of(read->access);
        if (!ir::contains(named, band->index)) return false;
        // A table that is read through padding could not be held a piece at a time.
        if ((named & indices_of(band->first)) != 0)
          return bool(is_intermediate[read->access.tensor]);
        return target.is_gpu() && !target.matrices.empty() && band->width >= kMatrixDepth &&
               (named & kept_indices(statement)) != 0;
      };
      if (std::ranges::any_of(reads_of(statement), is_better_tiled)) break;
      statement = along(program.tensors, std::move(statement), *band);
    }
  }
  return program;
}

}  // namespace ricci::plan
