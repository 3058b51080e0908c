// Scans and sorts along one axis. A tensor of rank 0 counts as a row of one element.
#pragma once

#include <cstdint>
#include <optional>

#include "ricci/export.hpp"
#include "ricci/tensor.hpp"

namespace ricci {

/// The running sum. Bools and integers give `i64`. With `dtype`, `x` is converted to that first,
/// and the result has it too.
RICCI_API Tensor cumsum(const Tensor& x, int axis, std::optional<DType> dtype = {});
/// The running product, with the types of `cumsum`.
RICCI_API Tensor cumprod(const Tensor& x, int axis, std::optional<DType> dtype = {});
/// The running `logsumexp`. Bools and integers give `f32`.
RICCI_API Tensor logcumsumexp(const Tensor& x, int axis);

struct Sorted {
  Tensor values;
  /// Where on the axis each value was, as `i64`.
  Tensor indices;
};

// Equal elements keep their order, -0 equals 0, and NaN is the greatest. `stable` and `sorted` are
// PyTorch's: false allows a freedom that is not used.

RICCI_API Sorted sort(const Tensor& x, int axis = -1, bool descending = false, bool stable = false);
/// The values of `sort` alone, which takes less time.
RICCI_API Tensor sort_values(const Tensor& x, int axis = -1, bool descending = false);
RICCI_API Tensor argsort(const Tensor& x, int axis = -1, bool descending = false,
                         bool stable = false);
/// The `k` greatest elements, from the greatest; or else the `k` least, from the least.
RICCI_API Sorted topk(const Tensor& x, std::int64_t k, int axis = -1, bool largest = true,
                      bool sorted = true);

}  // namespace ricci

namespace ricci::nn::functional {

using ricci::argsort;
using ricci::cumprod;
using ricci::cumsum;
using ricci::logcumsumexp;
using ricci::sort;
using ricci::topk;

}  // namespace ricci::nn::functional
