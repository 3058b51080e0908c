// Softmax and norms. A result has the type of `input`; statistics are kept in `f32` at least.
#pragma once

#include <cstdint>
#include <optional>

#include "ricci/export.hpp"
#include "ricci/tensor.hpp"

namespace ricci::nn::functional {

/// With `dtype`, `input` is cast to it first.
RICCI_API Tensor softmax(const Tensor& input, int dim, std::optional<DType> dtype = {});
RICCI_API Tensor log_softmax(const Tensor& input, int dim, std::optional<DType> dtype = {});

struct NormOptions {
  std::optional<Tensor> weight = {};
  std::optional<Tensor> bias = {};
  double eps = 1e-5;
};

/// Standardises over the last axes, whose sizes are `normalized_shape`.
RICCI_API Tensor layer_norm(const Tensor& input, const Shape& normalized_shape,
                            const NormOptions& options = {});

struct RmsNormOptions {
  std::optional<Tensor> weight = {};
  /// The default is the machine epsilon of the statistics' type.
  std::optional<double> eps = {};
};

/// Divides by the root mean square over the last axes, whose sizes are `normalized_shape`.
RICCI_API Tensor rms_norm(const Tensor& input, const Shape& normalized_shape,
                          const RmsNormOptions& options = {});

/// Standardises each sample of (batch, channels, ...) over each group of its channels.
RICCI_API Tensor group_norm(const Tensor& input, std::int64_t num_groups,
                            const NormOptions& options = {});

struct BatchNormOptions {
  std::optional<Tensor> weight = {};
  std::optional<Tensor> bias = {};
  bool training = false;
  double momentum = 0.1;
  double eps = 1e-5;
};

/// Standardises each channel of (batch, channels, ...) by the running statistics. While `training`
/// it uses those of the batch instead, and moves the running ones towards them, in place.
RICCI_API Tensor batch_norm(const Tensor& input, const std::optional<Tensor>& running_mean,
                            const std::optional<Tensor>& running_var,
                            const BatchNormOptions& options = {});

struct InstanceNormOptions {
  std::optional<Tensor> running_mean = {};
  std::optional<Tensor> running_var = {};
  std::optional<Tensor> weight = {};
  std::optional<Tensor> bias = {};
  bool use_input_stats = true;
  double momentum = 0.1;
  double eps = 1e-5;
};

/// As `batch_norm`, with statistics for each channel of each sample.
RICCI_API Tensor instance_norm(const Tensor& input, const InstanceNormOptions& options = {});

struct NormalizeOptions {
  double p = 2;
  Axes dim = 1;
  double eps = 1e-12;
};

/// Divides by the `p`-norm along `dim`, or by `eps` where that is greater.
RICCI_API Tensor normalize(const Tensor& input, const NormalizeOptions& options = {});

}  // namespace ricci::nn::functional
