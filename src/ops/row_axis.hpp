#pragma once

#include <string_view>
#include <utility>

#include "core/axes.hpp"
#include "ops/subscripts.hpp"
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

  /// An index for each axis, with `own` for this one.
  Subscripts subscripts(std::string own) const {
    Subscripts all;
    for (int each = 0; each < tensor.ndim(); ++each) all.push_back(index_name(each));
    all[axis] = std::move(own);
    return all;
  }

  /// A result, with the rank of the op's input.
  Tensor restore(const Tensor& y) const { return is_scalar && y.size() == 1 ? y.reshape({}) : y; }
};

}  // namespace ricci::ops
