#include "plan/cpu/lane_layouts.hpp"

#include <algorithm>

namespace ricci::plan {
namespace {

/// The axis of the target along which the lanes of a reduction lie apart, or -1.
int scattered_axis(const Nest& nest) {
  const Stage& root = nest.stages.back();
  if (root.reduced.empty() || root.tile.lanes_reduce || root.tile.lanes == 1) return -1;
  const ir::Access& target = root.statement.target;
  const Layout& layout = nest.tensors[target.tensor].layout;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (target.subscripts[axis].affine.coefficient(root.tile.column.index) == 1)
      return layout.strides[axis] > 1 ? axis : -1;
  }
  return -1;
}

Layout with_innermost(Dims shape, int axis) {
  const auto position = shape.begin() + axis;
  std::rotate(position, position + 1, shape.end());
  Layout layout = dense_layout(std::move(shape));
  for (Dims* dims : {&layout.shape, &layout.strides})
    std::rotate(dims->begin() + axis, dims->end() - 1, dims->end());
  return layout;
}

}  // namespace

std::optional<ir::Program> lay_out_for_lanes(const ir::Program& program,
                                             std::span<const Nest> nests) {
  std::optional<ir::Program> result;
  for (const Nest& nest : nests) {
    const int tensor = nest.stages.back().statement.target.tensor;
    const ir::TensorInfo& info = program.tensors[tensor];
    const int axis = scattered_axis(nest);
    if (axis < 0 || info.argument >= 0 || std::ranges::count(program.results, tensor) > 0) continue;
    if (!result) result = program;
    result->tensors[tensor].layout = with_innermost(info.layout.shape, axis);
  }
  return result;
}

}  // namespace ricci::plan
