// Products with weights, and attention. `ricci::matmul` multiplies batches of matrices.
#pragma once

#include <optional>

#include "ricci/export.hpp"
#include "ricci/ops.hpp"
#include "ricci/tensor.hpp"

namespace ricci::nn::functional {

/// Maps the last axis of `input` by `weight`, of shape (out, in) or (in), and adds `bias`.
RICCI_API Tensor linear(const Tensor& input, const Tensor& weight,
                        const std::optional<Tensor>& bias = {});

/// `matmul` broadcasts batches of any rank. `bmm` takes two of rank 3 and one length.
using ricci::matmul;
RICCI_API Tensor bmm(const Tensor& input, const Tensor& mat2);

struct AttentionOptions {
  /// Broadcasts to (..., queries, keys). Bools say what takes part; floats add to the scores.
  std::optional<Tensor> attn_mask = {};
  double dropout_p = 0;
  /// Query `i` sees the keys up to `i`, as far as `attn_mask` lets it.
  bool is_causal = false;
  /// The default is 1 / sqrt(width).
  std::optional<double> scale = {};
  /// Lets each head of `key` and `value`, on axis -3, serve a run of the query's heads.
  bool enable_gqa = false;
  /// The random key that `dropout_p` needs.
  std::optional<Tensor> dropout_key = {};
};

/// softmax(query · keyᵀ · scale + mask) · value, over the last two axes; the others broadcast.
/// A query that sees no key gives zeros. Neither pass stores the scores.
RICCI_API Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key,
                                              const Tensor& value,
                                              const AttentionOptions& options = {});

}  // namespace ricci::nn::functional
