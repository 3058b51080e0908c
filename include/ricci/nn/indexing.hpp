// Ops that go by a tensor of integers. One that is negative or too large is refused.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "ricci/export.hpp"
#include "ricci/formula.hpp"
#include "ricci/tensor.hpp"

namespace ricci {

// `index` has the rank of `input`, and along the axes other than `dim` it may be shorter.

/// For `dim` 1, `result[i, j] = input[i, index[i, j]]`.
RICCI_API Tensor gather(const Tensor& input, int dim, const Tensor& index);

/// A copy of `input` in which, for `dim` 1, `[i, index[i, j]]` is `src[i, j]` or the number `src`.
/// Of several values for one element, the last stays.
RICCI_API Tensor scatter(const Tensor& input, int dim, const Tensor& index, const Operand& src);

/// As `scatter`, but it adds all the values.
RICCI_API Tensor scatter_add(const Tensor& input, int dim, const Tensor& index, const Tensor& src);

/// As `scatter`, but it combines the values by "sum", "prod", "mean", "amax" or "amin". With
/// `include_self`, an element's old value is one of them.
RICCI_API Tensor scatter_reduce(const Tensor& input, int dim, const Tensor& index,
                                const Tensor& src, std::string_view reduce,
                                bool include_self = true);

}  // namespace ricci

namespace ricci::nn::functional {

using ricci::gather;
using ricci::scatter;
using ricci::scatter_add;

/// The rows of `weight` that `input` names. Row `padding_idx` gets no gradient.
RICCI_API Tensor embedding(const Tensor& input, const Tensor& weight,
                           std::optional<std::int64_t> padding_idx = {});

/// `i64` zeros and ones along a new last axis. With `num_classes` -1, the greatest class is read
/// back from the device to give its size.
RICCI_API Tensor one_hot(const Tensor& tensor, std::int64_t num_classes = -1);

}  // namespace ricci::nn::functional
