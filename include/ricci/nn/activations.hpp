// Activations and dropout. With `inplace`, one overwrites `input` and returns it.
#pragma once

#include <optional>
#include <string_view>

#include "ricci/elementwise.hpp"
#include "ricci/export.hpp"
#include "ricci/tensor.hpp"

namespace ricci::nn::functional {

// With one argument these are the element-wise functions, so that no call is ambiguous.
using ricci::gelu;
using ricci::relu;
using ricci::sigmoid;
using ricci::silu;
using ricci::softplus;
using ricci::tanh;

RICCI_API Tensor relu(const Tensor& input, bool inplace);
RICCI_API Tensor silu(const Tensor& input, bool inplace);
/// `approximate` is "none" or "tanh".
RICCI_API Tensor gelu(const Tensor& input, std::string_view approximate);
/// The identity where `beta * input` is above `threshold`.
RICCI_API Tensor softplus(const Tensor& input, double beta, double threshold = 20);

RICCI_API Tensor relu6(const Tensor& input, bool inplace = false);
RICCI_API Tensor leaky_relu(const Tensor& input, double negative_slope = 0.01,
                            bool inplace = false);
/// `weight` has one slope, or one for each channel on axis 1.
RICCI_API Tensor prelu(const Tensor& input, const Tensor& weight);
RICCI_API Tensor elu(const Tensor& input, double alpha = 1, bool inplace = false);
RICCI_API Tensor celu(const Tensor& input, double alpha = 1, bool inplace = false);
RICCI_API Tensor selu(const Tensor& input, bool inplace = false);
RICCI_API Tensor mish(const Tensor& input, bool inplace = false);
RICCI_API Tensor hardtanh(const Tensor& input, double min_val = -1, double max_val = 1,
                          bool inplace = false);
RICCI_API Tensor hardsigmoid(const Tensor& input, bool inplace = false);
RICCI_API Tensor hardswish(const Tensor& input, bool inplace = false);
RICCI_API Tensor logsigmoid(const Tensor& input);
RICCI_API Tensor softsign(const Tensor& input);
RICCI_API Tensor tanhshrink(const Tensor& input);
RICCI_API Tensor softshrink(const Tensor& input, double lambd = 0.5);
RICCI_API Tensor hardshrink(const Tensor& input, double lambd = 0.5);
/// `value` where `input` is at most `threshold`.
RICCI_API Tensor threshold(const Tensor& input, double threshold, double value,
                           bool inplace = false);
/// The first half along `dim`, times the sigmoid of the second.
RICCI_API Tensor glu(const Tensor& input, int dim = -1);

struct DropoutOptions {
  double p = 0.5;
  bool training = true;
  bool inplace = false;
  /// A random key, which is needed if anything may be dropped.
  std::optional<Tensor> key = {};
};

/// Zero where the element's uniform draw is below `p`, and `input / (1 - p)` elsewhere. Where
/// nothing may be dropped, it returns `input` itself.
RICCI_API Tensor dropout(const Tensor& input, const DropoutOptions& options);

}  // namespace ricci::nn::functional
