#include "ir/rewrite/reverse_axes.hpp"

#include <algorithm>
#include <utility>

#include "ir/rewrite/rewrite.hpp"

namespace ricci::ir {

Program with_new_axes_reversed(Program program) {
  for (Statement& statement : program.statements) {
    statement = rewrite_accesses(std::move(statement), [&](Access access) {
      if (program.tensors[access.tensor].argument < 0) std::ranges::reverse(access.subscripts);
      return access;
    });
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
