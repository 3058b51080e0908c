// Tensors as sets of rows. A row runs along the index that is scanned or sorted.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/program.hpp"

namespace ricci::plan::rows {

/// Where the rows of one tensor lie, in elements.
struct Operand {
  int tensor = -1;
  DType dtype = DType::F32;
  std::int64_t offset = 0;
  /// From one element of a row to the next.
  std::int64_t step = 0;
  /// From row to row, for each axis of `Rows::shape`.
  Dims strides = {};
};

struct Rows {
  /// The other indices, merged where every operand allows. It has one axis at least.
  Dims shape;
  std::int64_t length = 0;

  std::int64_t count() const;
  /// The size of the last axis.
  std::int64_t columns() const { return shape.back(); }
};

struct RowsAndOperands {
  Rows rows;
  /// The target, then one for each read.
  std::vector<Operand> operands;
};

/// Each of `reads` is an affine read, or a cast of one.
RowsAndOperands find_rows(const std::vector<ir::TensorInfo>& tensors,
                          const ir::Statement& statement, int index,
                          std::span<const ir::ExprPtr> reads);

}  // namespace ricci::plan::rows
