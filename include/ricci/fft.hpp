// Discrete Fourier transforms of any length, in n log n. They are formulas, so they run on every
// device and have gradients.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "ricci/export.hpp"
#include "ricci/tensor.hpp"

/// X(name) for each transform. `name` takes one axis, and `name##n` several.
#define RICCI_TRANSFORMS(X) X(fft) X(ifft) X(rfft) X(irfft) X(hfft) X(ihfft)

namespace ricci::fft {

// `n` and `sizes` are the lengths of the signal, to which the input is cut or padded with zeros.
// `norm` says which direction divides by the length: "backward", "forward", or both by its root,
// "ortho". `rfft` and `ihfft` take real numbers, and keep half of the last of their axes. `irfft`
// and `hfft` go back from that half.

#define RICCI_DECLARE(name)                                                                 \
  RICCI_API Tensor name(const Tensor& x, std::optional<std::int64_t> n = {}, int axis = -1, \
                        std::string_view norm = "backward");                                \
  RICCI_API Tensor name##n(const Tensor& x, const std::optional<Shape>& sizes = {},         \
                           const Axes& axes = {}, std::string_view norm = "backward");
RICCI_TRANSFORMS(RICCI_DECLARE)
#undef RICCI_DECLARE

/// The frequency at each position of `fft`, for `n` samples that lie `d` apart.
RICCI_API Tensor fftfreq(std::int64_t n, double d = 1, DType dtype = DType::F32,
                         const Device& device = {});
RICCI_API Tensor rfftfreq(std::int64_t n, double d = 1, DType dtype = DType::F32,
                          const Device& device = {});

/// Moves the frequency 0 to the middle.
RICCI_API Tensor fftshift(const Tensor& x, const Axes& axes = {});
RICCI_API Tensor ifftshift(const Tensor& x, const Axes& axes = {});

}  // namespace ricci::fft
