// Pooling. An input has the axes (batch, channels, spatial...), and may lack the batch. The result
// is channels-last in memory if the input is.
#pragma once

#include <cstdint>
#include <optional>

#include "ricci/export.hpp"
#include "ricci/nn/per_axis.hpp"
#include "ricci/tensor.hpp"

namespace ricci::nn::functional {

struct MaxPoolOptions {
  /// The default is the kernel's size.
  Sizes stride = {};
  /// At most half of the kernel's size.
  Sizes padding = 0;
  Sizes dilation = 1;
  /// Keeps a last window that hangs over the end, unless it starts in the padding.
  bool ceil_mode = false;
};

/// A NaN is the greatest. The gradient goes to the first maximum of a window, or to its last NaN.
RICCI_API Tensor max_pool1d(const Tensor& input, const Sizes& kernel_size,
                            const MaxPoolOptions& options = {});
RICCI_API Tensor max_pool2d(const Tensor& input, const Sizes& kernel_size,
                            const MaxPoolOptions& options = {});
RICCI_API Tensor max_pool3d(const Tensor& input, const Sizes& kernel_size,
                            const MaxPoolOptions& options = {});

struct Maxima {
  Tensor values;
  /// The row-major position of each among the spatial axes of the input, as `i64`.
  Tensor indices;
};

RICCI_API Maxima max_pool1d_with_indices(const Tensor& input, const Sizes& kernel_size,
                                         const MaxPoolOptions& options = {});
RICCI_API Maxima max_pool2d_with_indices(const Tensor& input, const Sizes& kernel_size,
                                         const MaxPoolOptions& options = {});
RICCI_API Maxima max_pool3d_with_indices(const Tensor& input, const Sizes& kernel_size,
                                         const MaxPoolOptions& options = {});

struct AvgPoolOptions {
  Sizes stride = {};
  Sizes padding = 0;
  bool ceil_mode = false;
  /// Whether padding counts in the divisor. What hangs over its end never does.
  bool count_include_pad = true;
  std::optional<std::int64_t> divisor_override = {};
};

RICCI_API Tensor avg_pool1d(const Tensor& input, const Sizes& kernel_size,
                            const AvgPoolOptions& options = {});
RICCI_API Tensor avg_pool2d(const Tensor& input, const Sizes& kernel_size,
                            const AvgPoolOptions& options = {});
RICCI_API Tensor avg_pool3d(const Tensor& input, const Sizes& kernel_size,
                            const AvgPoolOptions& options = {});

struct LpPoolOptions {
  Sizes stride = {};
  bool ceil_mode = false;
};

/// `sum(x^p)^(1/p)` of each window, or `max(abs(x))` for an infinite `p`. The sum of a window that
/// hangs over the end is scaled up to a whole one.
RICCI_API Tensor lp_pool1d(const Tensor& input, double norm_type, const Sizes& kernel_size,
                           const LpPoolOptions& options = {});
RICCI_API Tensor lp_pool2d(const Tensor& input, double norm_type, const Sizes& kernel_size,
                           const LpPoolOptions& options = {});
RICCI_API Tensor lp_pool3d(const Tensor& input, double norm_type, const Sizes& kernel_size,
                           const LpPoolOptions& options = {});

/// An axis with `std::nullopt` keeps its size.
using OutputSize = PerAxis<std::optional<std::int64_t>>;

/// Window `i` of `m` on an axis of size `n` runs from `floor(i * n / m)` to `ceil((i + 1) * n /
/// m)`.
RICCI_API Tensor adaptive_avg_pool1d(const Tensor& input, const OutputSize& output_size);
RICCI_API Tensor adaptive_avg_pool2d(const Tensor& input, const OutputSize& output_size);
RICCI_API Tensor adaptive_avg_pool3d(const Tensor& input, const OutputSize& output_size);

RICCI_API Tensor adaptive_max_pool1d(const Tensor& input, const OutputSize& output_size);
RICCI_API Tensor adaptive_max_pool2d(const Tensor& input, const OutputSize& output_size);
RICCI_API Tensor adaptive_max_pool3d(const Tensor& input, const OutputSize& output_size);

RICCI_API Maxima adaptive_max_pool1d_with_indices(const Tensor& input,
                                                  const OutputSize& output_size);
RICCI_API Maxima adaptive_max_pool2d_with_indices(const Tensor& input,
                                                  const OutputSize& output_size);
RICCI_API Maxima adaptive_max_pool3d_with_indices(const Tensor& input,
                                                  const OutputSize& output_size);

}  // namespace ricci::nn::functional
