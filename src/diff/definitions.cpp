#include "diff/definitions.hpp"

#include <algorithm>
#include <utility>

#include "diff/algebra.hpp"
#include "diff/edges.hpp"
#include "diff/gather.hpp"
#include "ir/integer.hpp"

namespace ricci::diff {
namespace {

using ir::Reducer;
using ir::Statement;

/// Drops the edges that no point reaches.
void settle_edges(const std::vector<ir::TensorInfo>& tensors, Statement& statement) {
  const Dims& shape = tensors[statement.target.tensor].layout.shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    auto& [affine, general, edge] = statement.target.subscripts[axis];
    if (!general && stays_inside(statement, affine, shape[axis])) edge = ir::Edge::None;
  }
}

/// An index that nothing names only repeats each term, and the notation could not state its range.
Statement without_idle_indices(Statement statement) {
  const ir::IndexSet named =
      kept_indices(statement) | ir::indices_of(statement.body) | ir::indices_of(statement.filter);
  const bool adds = statement.reducer == Reducer::Sum;
  const bool ignores_repeats =
      statement.reducer >= Reducer::Max && statement.reducer <= Reducer::Mean;
  if (!adds && !ignores_repeats) return statement;
  const double repeats = count_points(statement, all_indices(statement) & ~named);
  if (adds && repeats > 1)
    statement.body = statement.body * ir::known(repeats, statement.body->type);
  return with_indices(std::move(statement), named);
}

bool has_no_points(const ir::Program& program, const Statement& statement) {
  return count_points(statement, all_indices(statement)) == 0 ||
         program.tensors[statement.target.tensor].layout.size() == 0;
}

void append_identity(ir::Program& program, const Statement& statement) {
  append_fill(program, statement.target.tensor,
              identity_of(statement.reducer, statement.body->type));
}

}  // namespace

bool gathers_points(const Statement& statement) {
  return statement.scatters() || reduced_indices(statement) != 0 ||
         finds_position(statement.reducer);
}

void append_fill(ir::Program& program, int tensor, ExprPtr value) {
  Statement fill = over_whole(program.tensors, tensor);
  fill.body = std::move(value);
  program.statements.push_back(std::move(fill));
}

bool append_as_gathers(ir::Program& program, Statement definition, Padding padding) {
  if (definition.reducer == Reducer::Mean || finds_position(definition.reducer) ||
      has_general_part(definition.target)) {
    return false;
  }
  definition = with_indices(definition, looped_indices(definition));
  settle_edges(program.tensors, definition);
  const std::size_t before = program.statements.size();
  try {
    if (has_folded_edge(definition) ? append_folded(program, definition, padding)
                                    : append_solved(program, definition, padding)) {
      return true;
    }
  } catch (const ir::Overflow&) {
    // Positions near the limits of I64 stay a scatter.
  }
  program.statements.resize(before);
  return false;
}

void append_definition(ir::Program& program, Statement definition, Padding padding) {
  if (has_no_points(program, definition)) return append_identity(program, definition);
  if (goes_in_order(definition)) return program.statements.push_back(std::move(definition));
  definition = without_idle_indices(std::move(definition));
  auto kind = std::exchange(definition.kind, ir::MapReduce{});
  if (makes_whole_target(definition, program.tensors[definition.target.tensor])) {
    return program.statements.push_back(std::move(definition));
  }
  if (append_as_gathers(program, definition, padding)) return;
  append_identity(program, definition);
  const bool adds = definition.reducer == Reducer::Sum && definition.body->type != DType::Bool;
  definition.write = adds ? ir::Write::Add : ir::Write::Replace;
  definition.kind = std::move(kind);
  program.statements.push_back(std::move(definition));
}

}  // namespace ricci::diff
