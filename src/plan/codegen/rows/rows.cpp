#include "plan/codegen/rows/rows.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "core/check.hpp"
#include "ir/rewrite/walk.hpp"

namespace ricci::plan::rows {
namespace {

/// The offset of an element, as a function of the indices.
ir::Affine offset_of(const ir::TensorInfo& tensor, const ir::Access& access) {
  ensure(!has_general_part(access), "a scan or a sort has only affine subscripts");
  ir::Affine offset = {{}, tensor.layout.offset};
  for (int axis = 0; axis < tensor.layout.rank(); ++axis) {
    offset = offset + access.subscripts[axis].affine * tensor.layout.strides[axis];
  }
  return offset;
}

const ir::Access& access_of(const ir::Expr& expr) {
  const ir::Expr& read = expr.op == ir::Op::Cast ? *expr.operands.front() : expr;
  ensure(read.op == ir::Op::Read, "a scan or a sort takes its elements straight from tensors");
  return read.access;
}

/// Adds an axis, or makes it part of the last one.
void add_axis(RowsAndOperands& found, std::int64_t extent, const Dims& strides) {
  const bool continues =
      !found.rows.shape.empty() &&
      std::ranges::equal(found.operands, strides, [&](const Operand& each, std::int64_t stride) {
        return each.strides.back() == stride * extent;
      });
  if (!continues) found.rows.shape.push_back(1);
  found.rows.shape.back() *= extent;
  for (std::size_t n = 0; n < strides.size(); ++n) {
    found.operands[n].strides.resize(found.rows.shape.size());
    found.operands[n].strides.back() = strides[n];
  }
}

}  // namespace

std::int64_t Rows::count() const {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

RowsAndOperands find_rows(const std::vector<ir::TensorInfo>& tensors,
                          const ir::Statement& statement, int index,
                          std::span<const ir::ExprPtr> reads) {
  RowsAndOperands found = {{{}, statement.indices[index].extent}, {}};
  std::vector<ir::Affine> offsets;
  const auto add_operand = [&](const ir::Access& access) {
    const ir::TensorInfo& tensor = tensors[access.tensor];
    const ir::Affine& offset = offsets.emplace_back(offset_of(tensor, access));
    found.operands.push_back(
        {access.tensor, tensor.dtype, offset.constant, offset.coefficient(index)});
  };
  add_operand(statement.target);
  for (const ir::ExprPtr& read : reads) add_operand(access_of(*read));

  for (int other = 0; other < std::ssize(statement.indices); ++other) {
    if (other == index || statement.indices[other].extent == 1) continue;
    Dims strides;
    for (const ir::Affine& offset : offsets) strides.push_back(offset.coefficient(other));
    add_axis(found, statement.indices[other].extent, strides);
  }
  if (found.rows.shape.empty()) add_axis(found, 1, Dims(offsets.size()));
  return found;
}

}  // namespace ricci::plan::rows
