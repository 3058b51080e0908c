#include "plan/passes/targets.hpp"

#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"

namespace ricci::plan {

ir::Statement over_elements(const std::vector<ir::TensorInfo>& tensors,
                            const ir::Statement& statement) {
  const Layout& layout = tensors[statement.target.tensor].layout;
  const ir::IndexSet named = ir::indices_of(statement.finaliser);
  ir::Substitution renumbering(statement.indices.size());
  ir::Statement result;
  result.target.tensor = statement.target.tensor;
  result.write = statement.write;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const auto& [affine, general, edge] = statement.target.subscripts[axis];
    ir::Affine position = ir::Affine::of(axis);
    if (!general && affine.terms.size() == 1 && ir::contains(named, affine.terms[0].index)) {
      // The finaliser is only valid over the range of this index.
      renumbering[affine.terms[0].index] = position;
      position = substitute(affine, renumbering);
      result.indices.push_back(statement.indices[affine.terms[0].index]);
    } else {
      result.indices.push_back({"axis" + std::to_string(axis), layout.shape[axis]});
    }
    result.target.subscripts.push_back({std::move(position)});
  }
  result.finaliser = substitute(statement.finaliser, renumbering);
  return result;
}

ir::ExprPtr stored_value(const std::vector<ir::TensorInfo>& tensors, const ir::Statement& statement,
                         ir::ExprPtr result, const ir::ExprPtr& addressed) {
  const ir::ExprPtr old = element_at(tensors, statement.target);
  if (statement.write == ir::Write::Add || statement.write == ir::Write::Subtract) {
    const ir::Op op = statement.write == ir::Write::Add ? ir::Op::Add : ir::Op::Sub;
    result = ir::apply(op, {ir::cast(old, result->type), result});
  }
  if (!addressed) return result;
  return ir::apply(ir::Op::Select, {addressed, ir::cast(std::move(result), old->dtype), old});
}

}  // namespace ricci::plan
