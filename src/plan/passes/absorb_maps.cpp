// c[i,j] := A[i,k] * B[k,j]; y[i,j] := relu(c[i,j] + b[j])
//
// becomes
//
// y[i,j] := A[i,k] * B[k,j] |> relu(_ + b[j])
#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;
using ir::Statement;

/// By tensor: each read of it, with the position of its statement.
std::vector<std::vector<std::pair<int, ExprPtr>>> find_reads(const ir::Program& program) {
  std::vector<std::vector<std::pair<int, ExprPtr>>> reads(program.tensors.size());
  for (int position = 0; position < std::ssize(program.statements); ++position) {
    for (const ExprPtr& read : reads_of(program.statements[position]))
      reads[read->access.tensor].emplace_back(position, read);
  }
  return reads;
}

std::optional<Statement> absorbed(const ir::Program& program, const Statement& reduction,
                                  const Statement& map, const ExprPtr& read) {
  Statement reader = map;
  reader.target = read->access;
  if (map.check()) reader.kind = ir::MapReduce{};
  const ir::TensorInfo& between = program.tensors[read->access.tensor];
  if (reduces(map) || goes_in_order(map) || !makes_whole_target(reader, between) ||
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
  whole.kind = map.kind;
  whole.call = map.call;
  whole.finaliser = rewrite(moved.body, [&](const ExprPtr&, const ExprPtr& node) {
    return node->access.tensor == read->access.tensor ? result : node;
  });
  return share_common(std::move(whole));
}

using Wanted = std::function<bool(const Statement& reduction, const Statement& map)>;

ir::Program absorb_wanted(ir::Program program, const Wanted& is_wanted) {
  std::vector<Statement>& statements = program.statements;
  const std::vector<bool> is_intermediate = find_intermediates(program);
  const auto reads = find_reads(program);
  const Writers writers(program);
  for (int position = 0; position < std::ssize(statements); ++position) {
    const Statement& reduction = statements[position];
    const int tensor = reduction.target.tensor;
    if (!is_intermediate[tensor] || !reduces(reduction) || reads[tensor].size() != 1) continue;
    const auto& [place, read] = reads[tensor].front();
    Statement& map = statements[place];
    if (!is_wanted(reduction, map) || writers.overwrite(reads_of(reduction), position, place + 1))
      continue;
    if (std::optional<Statement> whole = absorbed(program, reduction, map, read)) {
      map = std::move(*whole);
      statements[position].body = nullptr;
    }
  }
  std::erase_if(statements, [](const Statement& statement) { return !statement.body; });
  return program;
}

}  // namespace

ir::Program absorb_maps(ir::Program program, int tensor) {
  return absorb_wanted(std::move(program), [&](const Statement& reduction, const Statement&) {
    return tensor < 0 || reduction.target.tensor == tensor;
  });
}

ir::Program absorb_calls(ir::Program program) {
  std::map<int, int> statements_in;
  for (const Statement& statement : program.statements) ++statements_in[statement.call];
  return absorb_wanted(std::move(program), [&](const Statement& reduction, const Statement& map) {
    return statements_in[reduction.call] == 1 && !map.check();
  });
}

}  // namespace ricci::plan
