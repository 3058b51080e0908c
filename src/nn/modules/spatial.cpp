// Convolutions and pools as modules.
#include <array>

#include "core/check.hpp"
#include "nn/modules/parts.hpp"
#include "nn/spatial/planes.hpp"
#include "ops/checks.hpp"
#include "ricci/nn/layers.hpp"

namespace ricci::nn {
namespace {

namespace F = functional;

struct Channels {
  std::int64_t in = 0;
  std::int64_t out = 0;
  std::int64_t groups = 1;
  bool is_transposed = false;
};

void add_filters(const Module& module, int dims, const Channels& channels,
                 const F::Sizes& kernel_size, bool bias) {
  const auto [in, out, groups, is_transposed] = channels;
  const std::string op = fmt::format("Conv{}{}d", is_transposed ? "Transpose" : "", dims);
  require_at_least(op, "in_channels", in, 0);
  require_at_least(op, "out_channels", out, 0);
  require_at_least(op, "groups", groups, 1);
  if (in % groups != 0 || out % groups != 0) {
    fail("{}: groups is {}, but must divide the {} input and {} output channels", op, groups, in,
         out);
  }
  Shape shape = Planes(op, dims).spread("kernel_size", kernel_size.values(), 1);
  shape.insert(shape.begin(), (is_transposed ? out : in) / groups);
  const std::int64_t fan = product(op, shape);
  shape.insert(shape.begin(), is_transposed ? in : out);
  module.add_parameter("weight", drawn(shape, fan));
  if (bias) module.add_parameter("bias", drawn({out}, fan));
}

}  // namespace

// The op of a template's rank.
#define RICCI_OP(name) std::array{F::name##1d, F::name##2d, F::name##3d}[kDims - 1]

template <int kDims>
Conv<kDims>::Conv(std::int64_t in_channels, std::int64_t out_channels, const F::Sizes& kernel_size,
                  const F::ConvOptions& options, bool bias)
    : Layer([options](const Module& self, const Tensor& x) {
        return RICCI_OP(conv)(x, self.tensor("weight"), optional_tensor(self, "bias"), options);
      }) {
  add_filters(*this, kDims, {in_channels, out_channels, options.groups, false}, kernel_size, bias);
}

template <int kDims>
ConvTranspose<kDims>::ConvTranspose(std::int64_t in_channels, std::int64_t out_channels,
                                    const F::Sizes& kernel_size,
                                    const F::ConvTransposeOptions& options, bool bias)
    : Layer([options](const Module& self, const Tensor& x) {
        return RICCI_OP(conv_transpose)(x, self.tensor("weight"), optional_tensor(self, "bias"),
                                        options);
      }) {
  add_filters(*this, kDims, {in_channels, out_channels, options.groups, true}, kernel_size, bias);
}

template <int kDims>
MaxPool<kDims>::MaxPool(const F::Sizes& kernel_size, const F::MaxPoolOptions& options)
    : Layer([=](const Module&, const Tensor& x) {
        return RICCI_OP(max_pool)(x, kernel_size, options);
      }) {}

template <int kDims>
AvgPool<kDims>::AvgPool(const F::Sizes& kernel_size, const F::AvgPoolOptions& options)
    : Layer([=](const Module&, const Tensor& x) {
        return RICCI_OP(avg_pool)(x, kernel_size, options);
      }) {}

template <int kDims>
LPPool<kDims>::LPPool(double norm_type, const F::Sizes& kernel_size,
                      const F::LpPoolOptions& options)
    : Layer([=](const Module&, const Tensor& x) {
        return RICCI_OP(lp_pool)(x, norm_type, kernel_size, options);
      }) {}

template <int kDims>
AdaptiveAvgPool<kDims>::AdaptiveAvgPool(const F::OutputSize& output_size)
    : Layer([=](const Module&, const Tensor& x) {
        return RICCI_OP(adaptive_avg_pool)(x, output_size);
      }) {}

template <int kDims>
AdaptiveMaxPool<kDims>::AdaptiveMaxPool(const F::OutputSize& output_size)
    : Layer([=](const Module&, const Tensor& x) {
        return RICCI_OP(adaptive_max_pool)(x, output_size);
      }) {}

#undef RICCI_OP

#define RICCI_INSTANTIATE(dims)          \
  template struct Conv<dims>;            \
  template struct ConvTranspose<dims>;   \
  template struct MaxPool<dims>;         \
  template struct AvgPool<dims>;         \
  template struct LPPool<dims>;          \
  template struct AdaptiveAvgPool<dims>; \
  template struct AdaptiveMaxPool<dims>;
RICCI_INSTANTIATE(1)
RICCI_INSTANTIATE(2)
RICCI_INSTANTIATE(3)
#undef RICCI_INSTANTIATE

}  // namespace ricci::nn
