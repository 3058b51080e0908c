#include "plan/cpu/reverse_indices.hpp"

#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "ir/rewrite/walk.hpp"

namespace ricci::plan {

void reverse_indices(const std::vector<ir::TensorInfo>& tensors, ir::Statement& statement) {
  constexpr double kLongSum = 64;
  const ir::IndexSet reduced = reduced_indices(statement);
  if (statement.scatters() || count_points(statement, reduced) < kLongSum) return;
  ir::IndexSet backwards = 0;
  ir::IndexSet forwards = 0;
  for (const ir::ExprPtr& read : reads_of(statement)) {
    const Layout& layout = tensors[read->access.tensor].layout;
    for (int axis = 0; axis < layout.rank(); ++axis) {
      const ir::Affine& position = read->access.subscripts[axis].affine;
      const bool is_window = (indices_of(position) & reduced) != 0;
      for (const auto& [index, coefficient] : position.terms) {
        const std::int64_t step = coefficient * layout.strides[axis];
        if (step == 1) forwards |= ir::only(index);
        if (step == -1 && is_window) backwards |= ir::only(index);
      }
    }
  }
  const ir::IndexSet reversed = backwards & ~forwards & ~reduced;
  if (reversed == 0) return;
  ir::Substitution from_end = ir::keep_indices(statement.indices.size());
  for (const int index : ir::members(reversed))
    from_end[index] = {{{index, -1}}, statement.indices[index].extent - 1};
  statement = substitute(std::move(statement), from_end);
}

}  // namespace ricci::plan
