// c[i,j] := A[i,k] * B[k,j]; y[i,j] := relu(c[i,j] + b[j])
//
// becomes
//
// y[i,j] := A[i,k] * B[k,j] |> relu(_ + b[j])
#include <algorithm>
#include <optional>
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;
using ir::Statement;

/// The position of the one statement that reads the tensor, and the one read in it.
std::optional<std::pair<int, ExprPtr>> only_read(const ir::Program& program, int tensor) {
  std::optional<std::pair<int, ExprPtr>> found;
  for (int position = 0; position < std::ssize(program.statements); ++position) {
    for (const ExprPtr& read : reads_of(program.statements[position])) {
      if (read->access.tensor != tensor) continue;
      if (found) return {};
      found = {position, read};
    }
  }
  return found;
}

std::optional<Statement> absorbed(const ir::Program& program, const Statement& reduction,
                                  const Statement& map, const ExprPtr& read) {
  Statement reader = map;
  reader.target = read->access;
  reader.check.reset();
  const ir::TensorInfo& between = program.tensors[read->access.tensor];
  if (reduces(map) || !makes_whole_target(reader, between) ||
      kept_indices(reader) != all_indices(map)) {
    return {};
  }
  ir::Substitution renumbering(map.indices.size());
  for (std::size_t axis = 0; axis < read->access.subscripts.size(); ++axis) {
    for (const ir::Affine::Term& term : read->access.subscripts[axis].affine.terms)
      renumbering[term.index] = reduction.target.subscripts[axis].affine;
  }
  const Statement moved = substitute(map, renumbering);
  const DType type = identity_of(reduction.reducer, reduction.body->type)->type;
  const ExprPtr result =
      ir::cast(ir::finalise(reduction.finaliser, ir::reduced(type)), between.dtype);
  Statement whole = reduction;
  whole.target = moved.target;
  whole.check = map.check;
  whole.finaliser = rewrite(moved.body, [&](const ExprPtr&, const ExprPtr& node) {
    return node->access.tensor == read->access.tensor ? result : node;
  });
  return share_common(std::move(whole));
}

}  // namespace

ir::Program absorb_maps(ir::Program program, int tensor) {
  std::vector<Statement>& statements = program.statements;
  const std::vector<bool> is_intermediate = find_intermediates(program);
  for (int position = 0; position < std::ssize(statements); ++position) {
    const Statement& reduction = statements[position];
    if (!is_intermediate[reduction.target.tensor] || !reduces(reduction)) continue;
    if (tensor >= 0 && reduction.target.tensor != tensor) continue;
    const auto use = only_read(program, reduction.target.tensor);
    if (!use) continue;
    const std::vector<ExprPtr> inputs = reads_of(reduction);
    const auto changes_input = [&](const Statement& later) {
      return overwrites(program.tensors, later, inputs);
    };
    const auto map = statements.begin() + use->first;
    if (std::any_of(statements.begin() + position + 1, map + 1, changes_input)) continue;
    if (std::optional<Statement> whole = absorbed(program, reduction, *map, use->second)) {
      *map = std::move(*whole);
      statements.erase(statements.begin() + position--);
    }
  }
  return program;
}

}  // namespace ricci::plan
