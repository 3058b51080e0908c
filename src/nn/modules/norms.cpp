// Norms as modules.
#include "api/op_formula.hpp"
#include "core/check.hpp"
#include "nn/modules/parts.hpp"
#include "ops/checks.hpp"
#include "ricci/nn/layers.hpp"
#include "ricci/nn/normalization.hpp"

namespace ricci::nn {
namespace {

namespace F = functional;

void add_affine(const Module& module, std::string_view op, const Shape& shape, bool weight,
                bool bias) {
  for (const std::int64_t size : shape) require_at_least(op, "a size", size, 0);
  if (weight) module.add_parameter("weight", ones(shape));
  if (bias) module.add_parameter("bias", zeros(shape));
}

F::NormOptions affine_of(const Module& self, double eps) {
  return {optional_tensor(self, "weight"), optional_tensor(self, "bias"), eps};
}

void add_channels(const Module& module, std::string_view op, std::int64_t count,
                  const ChannelNormOptions& options, bool by_default) {
  const bool is_affine = options.affine.value_or(by_default);
  add_affine(module, op, {count}, is_affine, is_affine);
  if (!options.track_running_stats.value_or(by_default)) return;
  module.add_buffer("running_mean", zeros({count}));
  module.add_buffer("running_var", ones({count}));
  module.add_buffer("num_batches_tracked", zeros({}, DType::I64));
}

Tensor by_batch(const Module& self, const Tensor& x, int dims, const ChannelNormOptions& options) {
  static constinit OpFormula count("BatchNorm", "batches += 1");
  require_rank(fmt::format("BatchNorm{}d", dims), {"input", x}, dims == 1 ? 2 : dims + 2, dims + 2,
               "(batch, channels, spatial...)");
  const std::optional<Tensor> mean = optional_tensor(self, "running_mean");
  const auto [weight, bias, eps] = affine_of(self, options.eps);
  Tensor y = F::batch_norm(x, mean, optional_tensor(self, "running_var"),
                           {weight, bias, self.training() || !mean, options.momentum, eps});
  if (self.training() && mean) count({{"batches", self.tensor("num_batches_tracked")}});
  return y;
}

Tensor by_instance(const Module& self, const Tensor& x, int dims,
                   const ChannelNormOptions& options) {
  require_rank(fmt::format("InstanceNorm{}d", dims), {"input", x}, dims + 1, dims + 2,
               "([batch,] channels, spatial...)");
  if (x.ndim() == dims + 1) return by_instance(self, x.unsqueeze(0), dims, options).squeeze(0);
  const std::optional<Tensor> mean = optional_tensor(self, "running_mean");
  const auto [weight, bias, eps] = affine_of(self, options.eps);
  return F::instance_norm(x, {mean, optional_tensor(self, "running_var"), weight, bias,
                              self.training() || !mean, options.momentum, eps});
}

}  // namespace

template <int kDims>
BatchNorm<kDims>::BatchNorm(std::int64_t num_features, const ChannelNormOptions& options)
    : Layer(
          [=](const Module& self, const Tensor& x) { return by_batch(self, x, kDims, options); }) {
  add_channels(*this, "BatchNorm", num_features, options, true);
}

template <int kDims>
InstanceNorm<kDims>::InstanceNorm(std::int64_t num_features, const ChannelNormOptions& options)
    : Layer([=](const Module& self, const Tensor& x) {
        return by_instance(self, x, kDims, options);
      }) {
  add_channels(*this, "InstanceNorm", num_features, options, false);
}

template struct BatchNorm<1>;
template struct BatchNorm<2>;
template struct BatchNorm<3>;
template struct InstanceNorm<1>;
template struct InstanceNorm<2>;
template struct InstanceNorm<3>;

LayerNorm::LayerNorm(const Shape& normalized_shape, double eps, bool elementwise_affine, bool bias)
    : Layer([=](const Module& self, const Tensor& x) {
        return F::layer_norm(x, normalized_shape, affine_of(self, eps));
      }) {
  add_affine(*this, "LayerNorm", normalized_shape, elementwise_affine, elementwise_affine && bias);
}

RMSNorm::RMSNorm(const Shape& normalized_shape, std::optional<double> eps, bool elementwise_affine)
    : Layer([=](const Module& self, const Tensor& x) {
        return F::rms_norm(x, normalized_shape, {optional_tensor(self, "weight"), eps});
      }) {
  add_affine(*this, "RMSNorm", normalized_shape, elementwise_affine, false);
}

GroupNorm::GroupNorm(std::int64_t num_groups, std::int64_t num_channels, double eps, bool affine)
    : Layer([=](const Module& self, const Tensor& x) {
        return F::group_norm(x, num_groups, affine_of(self, eps));
      }) {
  require_at_least("GroupNorm", "num_groups", num_groups, 1);
  if (num_channels % num_groups != 0) {
    fail("GroupNorm: {} groups do not divide {} channels", num_groups, num_channels);
  }
  add_affine(*this, "GroupNorm", {num_channels}, affine, affine);
}

}  // namespace ricci::nn
