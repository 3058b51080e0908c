// Linear maps, embeddings, and the layers without weights.
#include "ricci/nn/layers.hpp"

#include "core/axes.hpp"
#include "core/check.hpp"
#include "nn/modules/parts.hpp"
#include "nn/spatial/planes.hpp"
#include "ops/checks.hpp"
#include "ricci/nn.hpp"

namespace ricci::nn {

namespace F = functional;

Linear::Linear(std::int64_t in_features, std::int64_t out_features, bool bias)
    : Layer([](const Module& self, const Tensor& x) {
        return F::linear(x, self.tensor("weight"), optional_tensor(self, "bias"));
      }) {
  require_at_least("Linear", "in_features", in_features, 0);
  require_at_least("Linear", "out_features", out_features, 0);
  add_parameter("weight", drawn({out_features, in_features}, in_features));
  if (bias) add_parameter("bias", drawn({out_features}, in_features));
}

Embedding::Embedding(std::int64_t num_embeddings, std::int64_t embedding_dim,
                     std::optional<std::int64_t> padding_idx)
    : Layer([padding_idx](const Module& self, const Tensor& x) {
        return F::embedding(x, self.tensor("weight"), padding_idx);
      }) {
  require_at_least("Embedding", "num_embeddings", num_embeddings, 0);
  require_at_least("Embedding", "embedding_dim", embedding_dim, 0);
  if (padding_idx && (*padding_idx < -num_embeddings || *padding_idx >= num_embeddings)) {
    fail("Embedding: padding_idx is {}, but there are {} rows", *padding_idx, num_embeddings);
  }
  const Tensor weight = random::normal(init::next_key(), {num_embeddings, embedding_dim});
  if (padding_idx) weight.index({*padding_idx}).fill(0.0);
  add_parameter("weight", weight);
}

Dropout::Dropout(double p)
    : Layer([p](const Module& self, const Tensor& x) {
        return F::dropout(x, {.p = p, .training = self.training(), .key = dropout_key(self, p)});
      }) {
  require_fraction("Dropout", "p", p);
}

Flatten::Flatten(int start_dim, int end_dim)
    : Layer([=](const Module&, const Tensor& x) {
        const int first = resolve_axis("Flatten", start_dim, x.shape());
        const int last = resolve_axis("Flatten", end_dim, x.shape());
        if (first > last) fail("Flatten: start_dim {} comes after end_dim {}", start_dim, end_dim);
        Shape shape = x.shape();
        const auto [begin, end] = std::pair(shape.begin() + first, shape.begin() + last + 1);
        *begin = product("Flatten", Shape(begin, end));
        shape.erase(begin + 1, end);
        return x.reshape(shape);
      }) {}

Identity::Identity() : Layer([](const Module&, const Tensor& x) { return x; }) {}

ReLU::ReLU() : Layer([](const Module&, const Tensor& x) { return relu(x); }) {}

SiLU::SiLU() : Layer([](const Module&, const Tensor& x) { return silu(x); }) {}

Sigmoid::Sigmoid() : Layer([](const Module&, const Tensor& x) { return sigmoid(x); }) {}

Tanh::Tanh() : Layer([](const Module&, const Tensor& x) { return tanh(x); }) {}

GELU::GELU(const std::string& approximate)
    : Layer([=](const Module&, const Tensor& x) { return F::gelu(x, approximate); }) {}

LeakyReLU::LeakyReLU(double negative_slope)
    : Layer([=](const Module&, const Tensor& x) { return F::leaky_relu(x, negative_slope); }) {}

}  // namespace ricci::nn
