#pragma once

#include <string_view>

#include "core/axes.hpp"
#include "ricci/tensor.hpp"

namespace ricci::ops {

/// The axis of a scan or a sort. As in PyTorch, a tensor of rank 0 has one, which is 0 or -1.
struct RowAxis {
  bool is_scalar;
  Tensor tensor;
  /// From the front.
  int axis;

  RowAxis(std::string_view op, const Tensor& x, int given)
      : is_scalar(x.ndim() == 0),
        tensor(is_scalar ? x.reshape({1}) : x),
        axis(is_scalar && (given == 0 || given == -1) ? 0 : resolve_axis(op, given, x.shape())) {}

  /// A result, with the rank of the op's input.
  Tensor restore(const Tensor& y) const { return is_scalar && y.size() == 1 ? y.reshape({}) : y; }
};

}  // namespace ricci::ops
