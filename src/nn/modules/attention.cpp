// Multi-head attention: projections, and then views with the axes (batch, heads, tokens, width).
#include "ricci/nn/attention.hpp"

#include <array>
#include <limits>

#include "core/check.hpp"
#include "nn/modules/parts.hpp"
#include "nn/spatial/planes.hpp"
#include "ops/checks.hpp"
#include "ricci/elementwise.hpp"
#include "ricci/nn/layers.hpp"

namespace ricci::nn {
namespace {

namespace F = functional;

constexpr std::string_view kOp = "MultiheadAttention";
constexpr std::array kInputs = {"query", "key", "value"};
constexpr std::array kSeparateWeights = {"q_proj_weight", "k_proj_weight", "v_proj_weight"};

Tensor third(const Tensor& packed, int axis, std::int64_t n) {
  const std::int64_t length = packed.size(axis) / 3;
  return packed.slice(axis, {n * length, (n + 1) * length});
}

/// Self-attention takes one product for all three.
Tensors project(const Module& self, const Tensors& inputs, bool are_one) {
  const std::optional<Tensor> packed = optional_tensor(self, "in_proj_weight");
  const std::optional<Tensor> bias = optional_tensor(self, "in_proj_bias");
  Tensors weights;
  for (int n = 0; n < 3; ++n) {
    weights.push_back(packed ? third(*packed, 0, n) : self.tensor(kSeparateWeights.at(n)));
    require_same_device(kOp, {{"the module", weights[n]}, {kInputs.at(n), inputs[n]}});
    if (inputs[n].size(-1) == weights[n].size(1)) continue;
    fail("{}: {} is {} wide, but the module takes {}", kOp, kInputs.at(n), inputs[n].size(-1),
         weights[n].size(1));
  }
  if (packed && are_one) {
    const Tensor all = F::linear(inputs[0], *packed, bias);
    return {third(all, 2, 0), third(all, 2, 1), third(all, 2, 2)};
  }
  Tensors projected;
  for (int n = 0; n < 3; ++n) {
    projected.push_back(
        F::linear(inputs[n], weights[n], bias ? std::optional(third(*bias, 0, n)) : std::nullopt));
  }
  return projected;
}

/// What to add to the scores.
Tensor as_addend(Named mask) {
  const Tensor& given = *mask.tensor;
  if (given.dtype() == DType::Bool)
    return where(given, -std::numeric_limits<double>::infinity(), 0.0);
  require_float(kOp, {mask});
  return given;
}

/// `scores` is their shape.
std::optional<Tensor> joined_mask(const AttentionMasks& masks, const Shape& scores,
                                  bool has_batch) {
  const auto [batch, heads, queries, keys] = std::array{scores[0], scores[1], scores[2], scores[3]};
  std::optional<Tensor> total;
  if (const Named mask = {"attn_mask", masks.attn_mask}; mask.tensor) {
    const bool is_per_head = mask.tensor->ndim() == 3;
    require_shape(kOp, mask,
                  is_per_head ? Shape{batch * heads, queries, keys} : Shape{queries, keys},
                  "(queries, keys) or (batch × heads, queries, keys)");
    total = is_per_head ? as_addend(mask).reshape(scores) : as_addend(mask);
  }
  if (const Named mask = {"key_padding_mask", masks.key_padding_mask}; mask.tensor) {
    require_shape(kOp, mask, has_batch ? Shape{batch, keys} : Shape{keys}, "one for each key");
    const Tensor addend = as_addend(mask).reshape({batch, 1, 1, keys});
    total = total ? *total + addend : addend;
  }
  return total;
}

}  // namespace

MultiheadAttention::MultiheadAttention(std::int64_t embed_dim, std::int64_t num_heads,
                                       const MultiheadOptions& options)
    : width_(embed_dim), heads_(num_heads), options_(options) {
  const std::array widths = {embed_dim, options.kdim.value_or(embed_dim),
                             options.vdim.value_or(embed_dim)};
  require_at_least(kOp, "embed_dim", widths[0], 1);
  require_at_least(kOp, "kdim", widths[1], 1);
  require_at_least(kOp, "vdim", widths[2], 1);
  require_at_least(kOp, "num_heads", num_heads, 1);
  require_fraction(kOp, "dropout", options.dropout);
  if (embed_dim % num_heads != 0) {
    fail("{}: {} heads do not divide embed_dim, which is {}", kOp, num_heads, embed_dim);
  }
  const std::int64_t rows = multiply_add(kOp, 3, embed_dim);
  if (widths[1] == embed_dim && widths[2] == embed_dim) {
    add_parameter("in_proj_weight", init::xavier_uniform_(empty({rows, embed_dim})));
  } else {
    for (int n = 0; n < 3; ++n) {
      add_parameter(kSeparateWeights.at(n),
                    init::xavier_uniform_(empty({embed_dim, widths.at(n)})));
    }
  }
  if (options.bias) add_parameter("in_proj_bias", zeros({rows}));
  const Linear out = add_module("out_proj", Linear(embed_dim, embed_dim, options.bias));
  if (options.bias) out.tensor("bias").fill(0.0);
}

Tensor MultiheadAttention::operator()(const Tensor& query, const Tensor& key, const Tensor& value,
                                      const AttentionMasks& masks) const {
  const char* axes = options_.batch_first ? "([batch,] tokens, width)" : "(tokens, [batch,] width)";
  require_rank(kOp, {"query", query}, 2, 3, axes);
  require_rank(kOp, {"key", key}, query.ndim(), query.ndim(), axes);
  require_rank(kOp, {"value", value}, query.ndim(), query.ndim(), axes);
  require_same_device(kOp, {{"query", query},
                            {"attn_mask", masks.attn_mask},
                            {"key_padding_mask", masks.key_padding_mask}});
  const bool has_batch = query.ndim() == 3;
  const int tokens = has_batch && options_.batch_first ? 1 : 0;
  require_same_size(kOp, {"key", key, tokens}, {"value", value, tokens});
  for (const Named other : {Named{"key", key}, Named{"value", value}}) {
    if (has_batch)
      require_same_size(kOp, {"query", query, 1 - tokens}, {other.name, *other.tensor, 1 - tokens});
  }

  Tensors parts = {query, key, value};
  for (Tensor& part : parts) part = has_batch ? part : part.unsqueeze(1);
  parts = project(*this, parts, &query.impl() == &key.impl() && &key.impl() == &value.impl());
  for (Tensor& part : parts) {
    part = part.reshape({part.size(0), part.size(1), heads_, width_ / heads_})
               .permute({1 - tokens, 2, tokens, 3});
  }
  const Shape scores = {parts[0].size(0), heads_, parts[0].size(2), parts[1].size(2)};
  const Tensor by_head =
      F::scaled_dot_product_attention(parts[0], parts[1], parts[2],
                                      {.attn_mask = joined_mask(masks, scores, has_batch),
                                       .dropout_p = training() ? options_.dropout : 0,
                                       .is_causal = masks.is_causal,
                                       .dropout_key = dropout_key(*this, options_.dropout)});
  const Tensor mixed = by_head.permute({tokens == 1 ? 0 : 2, tokens == 1 ? 2 : 0, 1, 3});
  const Tensor y = F::linear(mixed.reshape({mixed.size(0), mixed.size(1), width_}),
                             tensor("out_proj.weight"), optional_tensor(*this, "out_proj.bias"));
  return has_batch ? y : y.squeeze(1);
}

}  // namespace ricci::nn
