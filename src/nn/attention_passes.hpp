// The two passes of attention, for arguments that have been checked.
#pragma once

#include <optional>
#include <string_view>

#include "ricci/tensor.hpp"

namespace ricci::nn {

inline constexpr std::string_view kAttention = "scaled_dot_product_attention";

/// The tensors have one rank. `query` has the whole batch, and the others may have axes of size 1.
struct Attention {
  Tensor query;
  Tensor key;
  Tensor value;
  std::optional<Tensor> mask;
  bool is_causal;
  double scale;
  double dropout_rate;
  /// Absent if nothing is dropped.
  std::optional<Tensor> dropout_key;
};

Tensor attend(const Attention& attention);

}  // namespace ricci::nn
