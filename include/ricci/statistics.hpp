// Ops that go by the order of the values, and counts. NaN is the greatest value, as in `sort`.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "ricci/export.hpp"
#include "ricci/scans.hpp"
#include "ricci/tensor.hpp"

namespace ricci {

/// Whether a NaN spoils the result, or is left out.
enum class Nans : bool { Count, Skip };

/// The middle element, or the lower of the two.
RICCI_API Sorted median(const Tensor& x, int axis, bool keepdims = false, Nans nans = Nans::Count);
/// The least element for a `k` of 1, and so on.
RICCI_API Sorted kthvalue(const Tensor& x, std::int64_t k, int axis = -1, bool keepdims = false);
/// The least of the commonest values, and its last position.
RICCI_API Sorted mode(const Tensor& x, int axis = -1, bool keepdims = false);

/// The axes of `q`, whose values are from 0 to 1, come first. Between two elements, the `method` is
/// "linear", "lower", "higher", "midpoint" or "nearest".
RICCI_API Tensor quantile(const Tensor& x, const Tensor& q, const Axes& axes = {},
                          bool keepdims = false, std::string_view method = "linear",
                          Nans nans = Nans::Count);

/// The greatest element so far, and its last position.
RICCI_API Sorted cummax(const Tensor& x, int axis);
RICCI_API Sorted cummin(const Tensor& x, int axis);

/// Where each value would go into a sorted row: before its equals or, with `right`, after them.
/// Several rows have their own values each, along the last axis.
RICCI_API Tensor searchsorted(const Tensor& sorted, const Tensor& values, bool right = false);
/// Whether each element is among `others`.
RICCI_API Tensor isin(const Tensor& x, const Tensor& others);

// The sizes of these results depend on the values, so they wait for the device.

struct Unique {
  Tensor values;
  /// Where each is first found.
  Tensor indices;
  /// For each of the input's, its position in `values`.
  Tensor inverse;
  Tensor counts;
};

/// The distinct elements, or slices along `axis`, in order. No NaN equals another.
RICCI_API Unique unique(const Tensor& x, std::optional<int> axis = {});
/// The same without a sort, so it only joins neighbours.
RICCI_API Unique unique_consecutive(const Tensor& x, std::optional<int> axis = {});

/// For each integer from 0 on, its count in a vector or the sum of its weights.
RICCI_API Tensor bincount(const Tensor& x, const std::optional<Tensor>& weights = {},
                          std::int64_t minlength = 0);

/// Each element less the one before it, `n` times over. For bools it says whether they differ.
RICCI_API Tensor differences(const Tensor& x, std::int64_t n = 1, int axis = -1);

}  // namespace ricci
