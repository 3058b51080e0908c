// (argkmin) order[i,r] := x[i,n];  y[i,r] := x[i, order[i,r]]
//
// becomes, where nothing else reads the order,
//
// (kmin) order[i,r] := x[i,n];  y[i,r] := order[i,r]
//
// which moves half the bytes, and gathers nothing.
#include <algorithm>
#include <map>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;
using ir::Statement;

ExprPtr without_casts(ExprPtr expr) {
  while (expr && expr->op == ir::Op::Cast && expr->dtype == DType::I64) expr = expr->operands[0];
  return expr;
}

bool may_give_values(const ir::Program& program, const Statement& sort) {
  const int order = sort.target.tensor;
  const auto is_a_view = [&](const ir::TensorInfo& each) { return each.buffer == order; };
  return !sort.filter && sort.body->op == ir::Op::Read && sort.body->dtype != DType::U32 &&
         size_of(sort.body->dtype) >= 4 && sort.body->dtype != DType::U64 &&
         program.tensors[order].argument < 0 && std::ranges::count(program.results, order) == 0 &&
         std::ranges::count_if(program.tensors, is_a_view) == 1 &&
         count_points(sort, all_indices(sort)) ==
             static_cast<double>(program.tensors[order].layout.size());
}

/// The read of the order, if `read` takes the sorted element at that place. Else null.
ExprPtr place_read_by(const Statement& sort, const ir::Expr& read) {
  const ir::Access& source = sort.body->access;
  const int along = sort.sort()->index;
  const auto axis =
      std::ranges::find(source.subscripts, ir::Affine::of(along), &ir::Subscript::affine) -
      source.subscripts.begin();
  if (read.access.tensor != source.tensor || axis == std::ssize(source.subscripts)) return nullptr;
  ExprPtr place = without_casts(read.access.subscripts[axis].general);
  if (!place || place->access.tensor != sort.target.tensor || !is_affine(place->access) ||
      read.access.subscripts[axis].affine != ir::Affine{}) {
    return nullptr;
  }

  ir::Substitution row(sort.indices.size());
  for (int n = 0; n < std::ssize(sort.target.subscripts); ++n) {
    if (const int index = index_on(sort.target, n); index >= 0)
      row[index] = place->access.subscripts[n].affine;
  }
  for (int n = 0; n < std::ssize(source.subscripts); ++n) {
    const auto& [affine, general, edge] = read.access.subscripts[n];
    const ir::Affine& own = source.subscripts[n].affine;
    if (n != axis && (general || edge != ir::Edge::None || own.coefficient(along) != 0 ||
                      affine != substitute(own, row))) {
      return nullptr;
    }
  }
  return place;
}

void try_values(ir::Program& program, int position, const Writers& writers) {
  Statement& sort = program.statements[position];
  const int order = sort.target.tensor;
  std::map<int, Statement> readers;
  for (int later = position + 1; later < std::ssize(program.statements); ++later) {
    const Statement& reader = program.statements[later];
    const auto is_order = [&](const ExprPtr& read) { return read->access.tensor == order; };
    if (reader.target.tensor == order) return;
    if (std::ranges::none_of(reads_of(reader), is_order)) continue;
    if (writers.overwrite({sort.body}, position, later + 1)) return;

    std::vector<ExprPtr> values;
    readers[later] = rewrite(reader, [&](const ExprPtr&, const ExprPtr& node) {
      const ExprPtr place = place_read_by(sort, *node);
      return place ? values.emplace_back(ir::read(place->access, node->dtype)) : node;
    });
    for (const ExprPtr& read : reads_of(readers[later])) {
      if (is_order(read) && std::ranges::count(values, read) == 0) return;
    }
  }
  for (auto& [later, reader] : readers) program.statements[later] = std::move(reader);
  program.tensors[order].dtype = sort.body->dtype;
  std::get<ir::Sort>(sort.kind).gives_values = true;
}

}  // namespace

ir::Program sort_values(ir::Program program, const Target& target) {
  if (target.is_gpu()) return program;
  const Writers writers(program);
  for (int n = 0; n < std::ssize(program.statements); ++n) {
    if (program.statements[n].sort() && may_give_values(program, program.statements[n]))
      try_values(program, n, writers);
  }
  return program;
}

}  // namespace ricci::plan
