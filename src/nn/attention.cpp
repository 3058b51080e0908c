// Checks the arguments of attention, and lines up their batches and heads as views.

#include "ricci/nn/attention.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/axes.hpp"
#include "core/check.hpp"
#include "nn/arguments.hpp"
#include "nn/attention_passes.hpp"

namespace ricci::nn::functional {
namespace {

constexpr std::string_view op = kAttention;
constexpr int kHeads = -3;

void check(const Tensor& query, const Tensor& key, const Tensor& value,
           const AttentionOptions& options) {
  const std::optional<Tensor>& mask = options.attn_mask;
  require_same_device(op, {{"query", query}, {"key", key}, {"value", value}, {"attn_mask", mask}});
  require_float(op, {{"query", query}, {"key", key}, {"value", value}});
  for (const Named each : {Named{"query", query}, Named{"key", key}, Named{"value", value}}) {
    if (options.enable_gqa) require_rank(op, each, 3, kMaxRank - 1, "(..., heads, tokens, width)");
    require_rank(op, each, 2, kMaxRank, "(..., tokens, width)");
  }
  require_same_size(op, {"query", query, -1}, {"key", key, -1});
  require_same_size(op, {"key", key, -2}, {"value", value, -2});
  if (mask && is_integer(mask->dtype())) {
    fail(
        "{}: attn_mask must hold bools or floats, but its type is {}\n"
        "  for one that says which keys take part, pass attn_mask != 0",
        op, to_string(mask->dtype()));
  }
}

/// How many of the query's heads share one head of `shared`.
std::int64_t sharers(const Tensor& query, Named shared) {
  const std::int64_t heads = query.size(kHeads);
  const std::int64_t own = shared.tensor->size(kHeads);
  if (own == heads) return 1;
  if (own == 0 || heads == 0 || heads % own != 0) {
    fail("{}: query has {} heads, which is not a multiple of the {} of {}", op, heads, own,
         shared.name);
  }
  return heads / own;
}

/// The axes before the last two in which the three meet.
Shape batch_of(const Tensor& query, const Tensor& key, const Tensor& value, bool shares_heads) {
  std::optional<Shape> batch = Shape();
  for (const Tensor* tensor : {&query, &key, &value}) {
    Shape own(tensor->shape().begin(), tensor->shape().end() - 2);
    if (shares_heads) own.back() = query.size(kHeads);
    if (batch) batch = broadcast_shape(*batch, own);
  }
  if (batch) return *batch;
  fail(
      "{}: query, key and value have the shapes {}, {} and {}\n"
      "  the axes before the last {}",
      op, format_dims(query.shape()), format_dims(key.shape()), format_dims(value.shape()),
      shares_heads ? "three must broadcast"
                   : "two must broadcast; to share heads among queries, set enable_gqa");
}

Shape followed_by(Shape shape, std::int64_t rows, std::int64_t columns) {
  shape.insert(shape.end(), {rows, columns});
  return shape;
}

Tensor with_rank(Tensor tensor, int rank) {
  while (tensor.ndim() < rank) tensor = tensor.unsqueeze(0);
  return tensor;
}

/// Makes two axes of the heads, of which the second has size `inner`.
Tensor split_heads(const Tensor& tensor, std::int64_t inner) {
  Shape shape = tensor.shape();
  shape.end()[kHeads] /= inner;
  shape.insert(shape.end() - 2, inner);
  return tensor.reshape(shape);
}

/// Lists each head `times` times, which copies unless `times` or the number of heads is 1.
Tensor repeat_heads(const Tensor& tensor, std::int64_t times) {
  if (times == 1) return tensor;
  Shape repeated = tensor.shape();
  repeated.insert(repeated.end() - 2, times);
  Shape merged = tensor.shape();
  merged.end()[kHeads] *= times;
  return tensor.unsqueeze(kHeads).broadcast_to(repeated).reshape(merged);
}

/// Gives the queries that share a head an axis of their own, along which key and value broadcast.
Tensor attend_in_groups(Attention all, std::int64_t per_key, std::int64_t per_value) {
  Shape result = all.query.shape();
  result.back() = all.value.size(-1);
  const std::int64_t group = std::gcd(per_key, per_value);
  all.query = split_heads(all.query, group);
  all.key = split_heads(repeat_heads(all.key, per_key / group), 1);
  all.value = split_heads(repeat_heads(all.value, per_value / group), 1);
  if (all.mask) all.mask = split_heads(*all.mask, all.mask->size(kHeads) == 1 ? 1 : group);
  return attend(all).reshape(result);
}

}  // namespace

Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const AttentionOptions& options) {
  check(query, key, value, options);
  const bool drops = check_dropout(op, "dropout_p", options.dropout_p, true,
                                   {"dropout_key", options.dropout_key}, {"query", query});
  const std::int64_t per_key = options.enable_gqa ? sharers(query, {"key", key}) : 1;
  const std::int64_t per_value = options.enable_gqa ? sharers(query, {"value", value}) : 1;
  const Shape batch = batch_of(query, key, value, options.enable_gqa);
  require_broadcasts(op, {"attn_mask", options.attn_mask},
                     followed_by(batch, query.size(-2), key.size(-2)), "(..., queries, keys)");

  const Shape whole = followed_by(batch, query.size(-2), query.size(-1));
  const int rank = static_cast<int>(whole.size());
  const auto width = static_cast<double>(std::max<std::int64_t>(query.size(-1), 1));
  const Attention all = {
      .query = query.shape() == whole ? query : query.broadcast_to(whole),
      .key = with_rank(key, rank),
      .value = with_rank(value, rank),
      .mask = options.attn_mask ? std::optional(with_rank(*options.attn_mask, rank)) : std::nullopt,
      .is_causal = options.is_causal,
      .scale = options.scale.value_or(1 / std::sqrt(width)),
      .dropout_rate = options.dropout_p,
      .dropout_key = drops ? options.dropout_key : std::nullopt};
  return per_key == 1 && per_value == 1 ? attend(all) : attend_in_groups(all, per_key, per_value);
}

}  // namespace ricci::nn::functional
