#include "plan/passes/rotations.hpp"

#include <algorithm>
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "ir/rewrite/walk.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;
using ir::Statement;

/// The producer's indices that `access` takes round their ranges.
ir::IndexSet wrapped_by(const Statement& producer, const ir::Access& access) {
  ir::IndexSet wrapped = 0;
  for (int axis = 0; axis < std::ssize(access.subscripts); ++axis) {
    if (access.subscripts[axis].edge == ir::Edge::Mod)
      wrapped |= ir::only(index_on(producer.target, axis));
  }
  return wrapped;
}

}  // namespace

bool can_rotate(const std::vector<ir::TensorInfo>& tensors, const Statement& producer,
                const ExprPtr& value, const ir::Access& access) {
  const ir::IndexSet wrapped = wrapped_by(producer, access);
  const auto has_other_edge = [](const ir::Subscript& subscript) {
    return subscript.general ||
           (subscript.edge != ir::Edge::None && subscript.edge != ir::Edge::Mod);
  };
  if (wrapped == 0 || std::ranges::any_of(access.subscripts, has_other_edge)) return false;
  return std::ranges::all_of(ir::nodes_of({value}), [&](const ExprPtr& node) {
    if (node->op != ir::Op::Read) return (own_indices(*node) & wrapped) == 0;
    const Dims& shape = tensors[node->access.tensor].layout.shape;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const auto& [affine, general, edge] = node->access.subscripts[axis];
      if ((indices_of(affine) & wrapped) == 0) continue;
      const bool is_whole_axis = !general && affine.terms.size() == 1 &&
                                 producer.indices[affine.terms[0].index].extent == shape[axis];
      if (!is_whole_axis || (edge != ir::Edge::None && edge != ir::Edge::Mod)) return false;
    }
    return true;
  });
}

ExprPtr rotated(const Statement& producer, const ExprPtr& value, const ir::Access& access) {
  const ir::IndexSet wrapped = wrapped_by(producer, access);
  return rewrite(value, [&](const ExprPtr&, const ExprPtr& node) {
    if (node->op != ir::Op::Read) return node;
    ir::Access own = node->access;
    for (ir::Subscript& subscript : own.subscripts) {
      if ((indices_of(subscript.affine) & wrapped) != 0) subscript.edge = ir::Edge::Mod;
    }
    return with_access(*node, std::move(own));
  });
}

}  // namespace ricci::plan
