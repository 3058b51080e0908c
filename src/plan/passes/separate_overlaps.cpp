// A[i,j] = A[j,i]
//
// becomes
//
// T[i,j] := A[j,i]; A[i,j] = T[i,j]
//
// Afterwards a statement reads no element of its target but the one that it is about to write.
#include <algorithm>
#include <utility>

#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"

namespace ricci::plan {
namespace {

bool reads_other_elements(const std::vector<ir::TensorInfo>& tensors,
                          const ir::Statement& statement) {
  const ir::TensorInfo& target = tensors[statement.target.tensor];
  return std::ranges::any_of(reads_of(statement), [&](const ir::ExprPtr& read) {
    const ir::TensorInfo& source = tensors[read->access.tensor];
    const bool same_view =
        read->access.tensor == statement.target.tensor || source.alias_view == target.alias_view;
    return may_alias(source, target) &&
           !(same_view && same_subscripts(read->access, statement.target));
  });
}

}  // namespace

ir::Program separate_overlaps(ir::Program program) {
  expand_each(program, [&](ir::Statement statement) {
    // A single point has read all before it writes.
    if (!statement.scatters() && looped_indices(statement) != 0 &&
        reads_other_elements(program.tensors, statement)) {
      const ir::TensorInfo target = program.tensors[statement.target.tensor];
      ir::Statement copy;
      copy.indices = statement.indices;
      copy.target = std::exchange(statement.target, {});
      copy.write = ir::Write::Replace;

      Dims shape;
      ir::IndexSet kept = 0;
      for (const ir::Subscript& subscript : copy.target.subscripts) {
        for (const int index : ir::members(indices_of(subscript.affine) & ~kept)) {
          kept |= ir::only(index);
          shape.push_back(statement.indices[index].extent);
          statement.target.subscripts.push_back({ir::Affine::of(index)});
        }
      }
      statement.target.tensor =
          add_tensor(program.tensors, target.name + ".new", target.dtype, std::move(shape));
      copy.body = element_at(program.tensors, statement.target);
      program.statements.push_back(std::exchange(statement, with_indices(copy, kept)));
    }
    program.statements.push_back(std::move(statement));
  });
  return program;
}

}  // namespace ricci::plan
