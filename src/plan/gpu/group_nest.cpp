#include "plan/gpu/group_nest.hpp"

#include "plan/loop/scalar/operations.hpp"

namespace ricci::plan::gpu {

Vector vector_of(const ir::TensorInfo& tensor, const ir::Access& access) {
  const int lanes = loop::kWidestAccess / size_of(tensor.dtype);
  Vector vector;
  for (int axis = 0; axis < tensor.layout.rank(); ++axis) {
    const auto& [affine, general, edge] = access.subscripts[axis];
    const std::int64_t stride = tensor.layout.strides[axis];
    const bool moves = general || !affine.terms.empty();
    if (moves && stride == 1 && vector.axis < 0 && !general && edge <= ir::Edge::Pad) {
      vector = {axis, lanes};
    } else if (stride % lanes != 0 && (moves || affine.constant != 0)) {
      return {};
    }
  }
  return vector;
}

loop::Element held_element(const Nest& nest, const Stage& stage) {
  const DType dtype = nest.tensors[stage.statement.target.tensor].dtype;
  return stage.is_packed ? stored_element(dtype) : decoded_element(dtype);
}

int maker_of(const Nest& nest, int number) {
  const Stage& stage = nest.stages[number];
  return stage.role == Role::Window && nest.stages[stage.parent].lifts_windows ? 0 : stage.parent;
}

bool moves_with_chunks(const Nest& nest, int number, int stage) {
  const Stage& child = nest.stages[number];
  std::vector<Reach> reaches = child.reach;
  if (child.parent != stage) {
    for (Reach& reach : reaches) reach = compose(reach, nest.stages[child.parent].reach);
  }
  const Stage& own = nest.stages[stage];
  return (indices_of(reaches) &
          chunked_indices(own.statement, reduced_indices(own.statement), own.schedule)) != 0;
}

bool is_prefetched(const Nest& nest, int number) {
  return nest.stages[0].schedule.prefetches && nest.stages[number].role == Role::Window &&
         maker_of(nest, number) == 0 && moves_with_chunks(nest, number, 0);
}

}  // namespace ricci::plan::gpu
