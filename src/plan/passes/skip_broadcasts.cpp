// y[k[n,d], d] += v[n,d]      where k repeats along its second axis, with a stride of 0
//
// becomes
//
// y[k[n,0], d] += v[n,d]
//
// so that later passes see a scatter of whole rows, and check each position once.
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "ir/rewrite/walk.hpp"
#include "plan/passes/passes.hpp"

namespace ricci::plan {
namespace {

bool repeats_along(const ir::TensorInfo& tensor, int axis) {
  return tensor.layout.strides[axis] == 0 && tensor.layout.shape[axis] > 1 &&
         tensor.layout.size() > 0;
}

ir::ExprPtr at_first_copy(const ir::TensorInfo& tensor, const ir::ExprPtr& read) {
  ir::Access access = read->access;
  for (int axis = 0; axis < tensor.layout.rank(); ++axis) {
    ir::Subscript& subscript = access.subscripts[axis];
    if (repeats_along(tensor, axis) && !subscript.general && subscript.edge == ir::Edge::None)
      subscript = {};
  }
  return same_subscripts(access, read->access) ? read : with_access(*read, std::move(access));
}

}  // namespace

ir::Program skip_broadcasts(ir::Program program) {
  for (ir::Statement& statement : program.statements) {
    if (goes_in_order(statement)) continue;
    statement = rewrite(std::move(statement), [&](const ir::ExprPtr&, const ir::ExprPtr& node) {
      const bool is_read = node->op == ir::Op::Read;
      return is_read ? at_first_copy(program.tensors[node->access.tensor], node) : node;
    });
  }
  return program;
}

}  // namespace ricci::plan
