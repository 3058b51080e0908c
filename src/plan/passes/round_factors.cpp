// y[i,j] := gelu(x[i,k]) * w[k,j]      where x and w are bf16
//
// becomes
//
// f[i,k] := bf16(gelu(x[i,k])); y[i,j] := f[i,k] * w[k,j]
//
// which a matrix instruction can take. F16 is left alone, since a factor might overflow it.
#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"
#include "plan/passes/ragged.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;

bool is_large_product(const ir::Statement& statement) {
  constexpr double kLeastSide = 16;
  if (!fuses_product(statement) || statement.body->type != DType::F32 ||
      !sparse_ranges(statement).empty())
    return false;
  const ir::IndexSet left = ir::indices_of(statement.body->operands[0]);
  const ir::IndexSet right = ir::indices_of(statement.body->operands[1]);
  const ir::IndexSet kept = kept_indices(statement);
  return std::ranges::all_of(
      std::array{left & ~right & kept, right & ~left & kept, left & right & ~kept},
      [&](ir::IndexSet side) { return count_points(statement, side) >= kLeastSide; });
}

bool is_rounded(const ExprPtr& factor) {
  return factor->op == ir::Op::Read && factor->dtype == DType::BF16;
}

/// A tensor of one that slides, as a convolution's input does, would hold each element many times.
bool can_round(const ExprPtr& factor) {
  for (const ExprPtr& node : ir::nodes_of({factor})) {
    for (const ir::Subscript& subscript : node->access.subscripts) {
      if (subscript.affine.terms.size() > 1) return is_rounded(factor);
    }
  }
  return std::popcount(ir::indices_of(factor)) <= kMaxRank;
}

}  // namespace

ir::Program round_factors(ir::Program program) {
  const auto is_f16 = [](const ir::TensorInfo& tensor) { return tensor.dtype == DType::F16; };
  if (!has_only_narrow_floats(program) || std::ranges::any_of(program.tensors, is_f16))
    return program;
  for (ir::Statement& statement : std::exchange(program.statements, {})) {
    if (is_large_product(statement) && std::ranges::all_of(statement.body->operands, can_round)) {
      std::vector<ExprPtr> factors = statement.body->operands;
      for (ExprPtr& factor : factors) {
        if (is_rounded(factor)) continue;
        const std::string name = program.tensors[statement.target.tensor].name + ".factor";
        Part part = extract_part(program.tensors, statement,
                                 {.name = name, .body = factor, .kept = ir::indices_of(factor)});
        program.tensors[part.statement.target.tensor].dtype = DType::BF16;
        factor = ir::read(part.value->access, DType::BF16);
        program.statements.push_back(std::move(part.statement));
      }
      statement.body = ir::apply(ir::Op::Mul, std::move(factors), statement.body->zero_wins);
    }
    program.statements.push_back(std::move(statement));
  }
  return program;
}

}  // namespace ricci::plan
