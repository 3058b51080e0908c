#include "ir/rewrite/reverse_axes.hpp"

#include <algorithm>
#include <utility>

#include "ir/rewrite/rewrite.hpp"

namespace ricci::ir {

Program with_new_axes_reversed(Program program) {
  const auto is_new = [&](const Access& access) {
    return program.tensors[access.tensor].argument < 0;
  };
  for (Statement& statement : program.statements) {
    statement = rewrite(std::move(statement), [&](const ExprPtr&, const ExprPtr& node) -> ExprPtr {
      if (node->op != Op::Read || !is_new(node->access)) return node;
      Expr read = *node;
      std::ranges::reverse(read.access.subscripts);
      return std::make_shared<const Expr>(std::move(read));
    });
    if (is_new(statement.target)) std::ranges::reverse(statement.target.subscripts);
  }
  for (TensorInfo& tensor : program.tensors) {
    if (tensor.argument >= 0) continue;
    const Layout old = std::exchange(tensor.layout, {});
    tensor.layout = dense_layout({old.shape.rbegin(), old.shape.rend()});
    tensor.layout.origin = {old.origin.rbegin(), old.origin.rend()};
  }
  return program;
}

}  // namespace ricci::ir
