// y[o] := w[o,k] * s[o, k // 32]
//
// becomes
//
// y[o] := w[o, 32g + k] * s[o,g]
//
// in which no subscript needs a gather.
#include <algorithm>
#include <optional>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"

namespace ricci::plan {
namespace {

using ir::Affine;
using ir::ExprPtr;
using ir::Op;
using ir::Statement;

struct Division {
  Affine dividend;
  std::int64_t divisor = 0;
};

std::optional<Division> division_in(const ir::Expr& node) {
  if ((node.op != Op::FloorDiv && node.op != Op::Mod) || node.type != DType::I64 ||
      node.operands[1]->op > Op::Known) {
    return {};
  }
  const std::optional<Affine> dividend = affine_of(*node.operands[0]);
  const auto divisor = std::get<std::int64_t>(node.operands[1]->value);
  if (!dividend || divisor < 2) return {};
  return Division{*dividend, divisor};
}

/// The quotient or the remainder as an affine expression, or else `node`.
ExprPtr divided(const Statement& statement, const ExprPtr& node) {
  const std::optional<Division> division = division_in(*node);
  if (!division) return node;
  const auto& [dividend, divisor] = *division;
  Affine quotient = {{}, dividend.constant / divisor};
  Affine remainder = {{}, dividend.constant % divisor};
  for (const auto& [index, coefficient] : dividend.terms) {
    coefficient % divisor == 0 ? quotient.terms.push_back({index, coefficient / divisor})
                               : remainder.terms.push_back({index, coefficient});
  }
  if (!stays_inside(statement, remainder, divisor)) return node;
  return position_of(ir::Subscript{node->op == Op::Mod ? remainder : quotient});
}

Statement simplified(const std::vector<ir::TensorInfo>& tensors, const Statement& statement) {
  return rewrite(statement, [&](const ExprPtr&, const ExprPtr& node) {
    if (node->op != Op::Read) return divided(statement, node);
    ir::Access access = node->access;
    for (std::size_t axis = 0; axis < access.subscripts.size(); ++axis) {
      auto& [affine, general, edge] = access.subscripts[axis];
      const std::optional<Affine> part = general ? affine_of(*general) : std::nullopt;
      if (part &&
          stays_inside(statement, affine + *part, tensors[access.tensor].layout.shape[axis]))
        access.subscripts[axis] = {affine + *part, nullptr, edge};
    }
    return with_access(*node, std::move(access));
  });
}

/// The greatest by which a reduced index is divided, and which divides its range.
std::optional<Division> next_division(const Statement& statement) {
  std::optional<Division> found;
  for (const ExprPtr& node : ir::nodes_of({statement.body})) {
    const std::optional<Division> division = division_in(*node);
    if (!division || division->dividend.terms.empty()) continue;
    const auto [index, coefficient] = std::ranges::min(
        division->dividend.terms, {}, [](auto term) { return std::abs(term.coefficient); });
    const std::int64_t extent = statement.indices[index].extent;
    if (coefficient == 1 && ir::contains(reduced_indices(statement), index) &&
        extent > division->divisor && extent % division->divisor == 0 &&
        (!found || division->divisor > found->divisor)) {
      found = {Affine::of(index), division->divisor};
    }
  }
  return found;
}

}  // namespace

ir::Program split_quotients(ir::Program program) {
  for (Statement& statement : program.statements) {
    if (!std::holds_alternative<ir::MapReduce>(statement.kind) || statement.filter ||
        ir::finds_position(statement.reducer)) {
      continue;
    }
    while (std::ssize(statement.indices) < ir::kMostIndices) {
      const std::optional<Division> division = next_division(statement);
      if (!division) break;
      const int index = division->dividend.terms[0].index;
      const int group = static_cast<int>(statement.indices.size());
      ir::Substitution point = ir::keep_indices(group);
      point[index] = point[index] + Affine::of(group) * division->divisor;
      const ir::Index whole = statement.indices[index];
      statement.indices.push_back({whole.name + ".group", whole.extent / division->divisor});
      statement.indices[index].extent = division->divisor;
      statement = share_common(simplified(program.tensors, substitute(statement, point)));
    }
  }
  return program;
}

}  // namespace ricci::plan
