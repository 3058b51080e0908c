// y[i] := x[i,j] * w[j]      where x is a transposed view
//
// becomes
//
// X[i,j] := x[i,j]; y[i] := X[i,j] * w[j]
#include <algorithm>
#include <cstdlib>
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"

namespace ricci::plan {
namespace {

bool has_scattered_rows(const Layout& layout) {
  int last = layout.rank() - 1;
  while (layout.shape[last] == 1) --last;
  return std::abs(layout.strides[last]) > 1 && !overlaps_itself(layout);
}

bool is_only_read(const ir::Program& program, int tensor) {
  bool is_read = false;
  for (const ir::Statement& statement : program.statements) {
    if (may_alias(program.tensors[statement.target.tensor], program.tensors[tensor])) return false;
    // To copy a copy gains nothing.
    if (statement.body->op == ir::Op::Read && !reduces(statement)) continue;
    for (const ir::ExprPtr& read : reads_of(statement)) is_read |= read->access.tensor == tensor;
  }
  return is_read;
}

void read_through_copy(ir::Program& program, int tensor) {
  const ir::TensorInfo view = program.tensors[tensor];
  const int dense =
      add_tensor(program.tensors, view.name + ".dense", view.dtype, view.layout.shape);
  for (ir::Statement& statement : program.statements) {
    statement = rewrite(statement, [&](const ir::ExprPtr&, const ir::ExprPtr& node) {
      if (node->op != ir::Op::Read || node->access.tensor != tensor) return node;
      ir::Expr read = *node;
      read.access.tensor = dense;
      return std::make_shared<const ir::Expr>(std::move(read));
    });
  }
  ir::Statement copy = over_whole(program.tensors, dense);
  copy.body = element_at(program.tensors, {tensor, copy.target.subscripts});
  program.statements.insert(program.statements.begin(), with_indices(copy, looped_indices(copy)));
}

}  // namespace

std::optional<ir::Program> straighten_views(const ir::Program& program, std::int64_t least_bytes) {
  std::optional<ir::Program> result;
  for (int tensor = 0; tensor < std::ssize(program.tensors); ++tensor) {
    const ir::TensorInfo& info = program.tensors[tensor];
    if (info.argument < 0 || info.layout.size() <= least_bytes / size_of(info.dtype) ||
        !has_scattered_rows(info.layout) || !is_only_read(program, tensor)) {
      continue;
    }
    if (!result) result = program;
    read_through_copy(*result, tensor);
  }
  return result;
}

}  // namespace ricci::plan
