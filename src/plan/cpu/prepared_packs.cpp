#include "plan/cpu/prepared_packs.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "ir/rewrite/edit.hpp"
#include "ir/rewrite/rewrite.hpp"

namespace ricci::plan {
namespace {

Preparation prepare(const Stage& pack, std::int64_t span, std::vector<ir::TensorInfo>& tensors) {
  ir::Statement whole = pack.statement;
  const int lane = pack.axis_order.back();
  const int panel = static_cast<int>(whole.indices.size());
  const std::int64_t length = whole.indices[lane].extent;
  const std::int64_t width = std::min(span, length);
  whole.indices[lane].extent = width;
  whole.indices.push_back({"panel", divide_up(length, width)});

  std::vector<int> axes = pack.axis_order;
  axes.insert(axes.begin(), panel);
  Dims shape;
  whole.target.subscripts.clear();
  for (const int index : axes) {
    whole.target.subscripts.push_back({ir::Affine::of(index)});
    shape.push_back(whole.indices[index].extent);
  }
  const ir::Access& read = whole.body->access;
  const ir::TensorInfo source = tensors[read.tensor];
  whole.target.tensor = add_tensor(tensors, source.name + ".panels", source.dtype, shape);

  ir::Affine offset;
  for (int axis = 0; axis < source.layout.rank(); ++axis)
    offset = offset + read.subscripts[axis].affine * source.layout.strides[axis];
  Preparation preparation = {{},
                             fmt::format("{} {} {} {}", to_string(source.dtype),
                                         fmt::join(shape, ","), length, offset.constant),
                             length % width};
  for (const int index : axes) preparation.key += fmt::format(" {}", offset.coefficient(index));

  const auto add_panels = [&](std::int64_t first, std::int64_t count, std::int64_t start) {
    ir::Substitution point = ir::keep_indices(whole.indices.size());
    point[lane] = point[lane] + point[panel] * width + ir::Affine{{}, start};
    ir::Statement some = whole;
    some.body = substitute(whole.body, point);
    some.indices[panel].extent = count;
    some.target.subscripts[0].affine.constant = first;
    preparation.statements.push_back(with_indices(some, looped_indices(some)));
  };
  add_panels(0, length / width, 0);
  if (length % width != 0) add_panels(length / width, 1, length - width);
  return preparation;
}

}  // namespace

std::vector<Preparation> prepare_packs(Nest& nest, std::vector<ir::TensorInfo>& tensors) {
  std::vector<Preparation> all;
  for (Stage& stage : nest.stages) {
    if (!stage.is_prepared) continue;
    all.push_back(prepare(stage, nest.stages.back().tile.column.span(), tensors));
    stage.panels = static_cast<int>(nest.tensors.size());
    nest.tensors.push_back(tensors.back());
  }
  return all;
}

}  // namespace ricci::plan
