// m[i,j] += g[i,j]; p[i,j] -= m[i,j]      where all three are row-major
//
// becomes
//
// m[k] += g[k]; p[k] -= m[k]
//
// A lone statement merges its indices itself, but not along a tensor that its kernel computes.
#include <algorithm>
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"

namespace ricci::plan {
namespace {

/// Whether the access goes through all of a row-major tensor, in the order of the indices.
bool runs_through(const ir::Statement& statement, const ir::Access& access, const Layout& layout) {
  int next = 0;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout.shape[axis] == 1 && access.subscripts[axis].affine == ir::Affine{}) continue;
    if (next == std::ssize(statement.indices) ||
        access.subscripts[axis].affine != ir::Affine::of(next) ||
        statement.indices[next++].extent != layout.shape[axis]) {
      return false;
    }
  }
  return is_affine(access) && is_dense(layout) &&
         (next == 0 || next == std::ssize(statement.indices));
}

bool is_flat(const ir::Program& program, const ir::Statement& statement) {
  const auto fits = [&](const ir::Access& access) {
    return runs_through(statement, access, program.tensors[access.tensor].layout);
  };
  return !statement.scatters() && !reduces(statement) && fits(statement.target) &&
         std::ranges::all_of(nodes_of(statement), [&](const ir::ExprPtr& node) {
           return node->op != ir::Op::Index && (node->op != ir::Op::Read || fits(node->access));
         });
}

}  // namespace

ir::Program flatten_maps(ir::Program program) {
  if (program.statements.size() < 2 || !std::ranges::all_of(program.statements, [&](auto& each) {
        return is_flat(program, each);
      })) {
    return program;
  }
  for (ir::TensorInfo& tensor : program.tensors)
    tensor.layout = dense_layout({tensor.layout.size()});
  for (ir::Statement& statement : program.statements) {
    statement = rewrite_accesses(std::move(statement), [](const ir::Access& access) -> ir::Access {
      return {access.tensor, {{indices_of(access) != 0 ? ir::Affine::of(0) : ir::Affine{}}}};
    });
    if (statement.indices.empty()) continue;
    std::string name;
    for (const ir::Index& index : statement.indices) name += (name.empty() ? "" : "·") + index.name;
    statement.indices = {{name, program.tensors[statement.target.tensor].layout.size()}};
  }
  return program;
}

}  // namespace ricci::plan
