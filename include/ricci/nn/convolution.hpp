// Convolutions. An input has the axes (batch, channels, spatial...), and may lack the batch. The
// result is channels-last in memory if the input is.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ricci/export.hpp"
#include "ricci/nn/per_axis.hpp"
#include "ricci/tensor.hpp"

namespace ricci::nn::functional {

struct ConvOptions {
  Sizes stride = 1;
  /// "same" needs stride 1, and puts the odd element of padding at the end.
  Padding padding = {};
  Sizes dilation = 1;
  std::int64_t groups = 1;
  /// "zeros", "reflect", "replicate" or "circular".
  std::string padding_mode = "zeros";
  /// Reverses the kernel along its spatial axes: a true convolution, and not a correlation.
  bool flip_kernel = false;
};

/// `weight` is (out_channels, in_channels / groups, kernel...), and `bias` is (out_channels).
RICCI_API Tensor conv1d(const Tensor& input, const Tensor& weight,
                        const std::optional<Tensor>& bias = {}, const ConvOptions& options = {});
RICCI_API Tensor conv2d(const Tensor& input, const Tensor& weight,
                        const std::optional<Tensor>& bias = {}, const ConvOptions& options = {});
RICCI_API Tensor conv3d(const Tensor& input, const Tensor& weight,
                        const std::optional<Tensor>& bias = {}, const ConvOptions& options = {});

/// Those of the convolution that is transposed.
struct ConvTransposeOptions {
  Sizes stride = 1;
  /// "same" makes the result `stride` times as long as the input.
  Padding padding = {};
  /// Lengthens the result at its end. It must be less than the stride or the dilation.
  Sizes output_padding = 0;
  std::int64_t groups = 1;
  Sizes dilation = 1;
  /// "zeros" drops what falls on the padding. The other modes add it to the element that a
  /// convolution would read there.
  std::string padding_mode = "zeros";
  bool flip_kernel = false;
};

/// `weight` is (in_channels, out_channels / groups, kernel...), and `bias` is (out_channels).
RICCI_API Tensor conv_transpose1d(const Tensor& input, const Tensor& weight,
                                  const std::optional<Tensor>& bias = {},
                                  const ConvTransposeOptions& options = {});
RICCI_API Tensor conv_transpose2d(const Tensor& input, const Tensor& weight,
                                  const std::optional<Tensor>& bias = {},
                                  const ConvTransposeOptions& options = {});
RICCI_API Tensor conv_transpose3d(const Tensor& input, const Tensor& weight,
                                  const std::optional<Tensor>& bias = {},
                                  const ConvTransposeOptions& options = {});

struct PatchOptions {
  Sizes dilation = 1;
  Sizes padding = 0;
  Sizes stride = 1;
};

/// The patches of an image as columns: (batch, channels * kernel elements, patches).
RICCI_API Tensor unfold(const Tensor& input, const Sizes& kernel_size,
                        const PatchOptions& options = {});
/// Puts such columns back into an image, and sums where they overlap.
RICCI_API Tensor fold(const Tensor& input, const Sizes& output_size, const Sizes& kernel_size,
                      const PatchOptions& options = {});

}  // namespace ricci::nn::functional
