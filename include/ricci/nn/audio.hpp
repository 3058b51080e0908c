// Short-time Fourier transforms, their windows, and mel filters.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ricci/export.hpp"
#include "ricci/tensor.hpp"

namespace ricci::nn::functional {

struct StftOptions {
  /// The default is a quarter of `n_fft`.
  std::optional<std::int64_t> hop_length = {};
  /// The default is `n_fft`. A shorter window lies in the middle of the frame.
  std::optional<std::int64_t> win_length = {};
  /// The default is all ones.
  std::optional<Tensor> window = {};
  /// Pads the signal, so that frame t has its middle at `t * hop_length`.
  bool center = true;
  std::string pad_mode = "reflect";
  /// Divides by the root of `n_fft`.
  bool normalized = false;
  /// Leaves out the negative frequencies. That is the default for a real signal.
  std::optional<bool> onesided = {};
};

/// From (..., samples) to the complex (..., frequencies, frames).
RICCI_API Tensor stft(const Tensor& input, std::int64_t n_fft, const StftOptions& options = {});
/// The signal whose `stft` is nearest to `input`, cut or padded to `length`.
RICCI_API Tensor istft(const Tensor& input, std::int64_t n_fft, const StftOptions& options = {},
                       std::optional<std::int64_t> length = {}, bool return_complex = false);

/// A periodic window is a symmetric one of one more element, without the last.
RICCI_API Tensor hann_window(std::int64_t length, bool periodic = true, DType dtype = DType::F32,
                             const Device& device = {});
RICCI_API Tensor hamming_window(std::int64_t length, bool periodic = true, DType dtype = DType::F32,
                                const Device& device = {});
RICCI_API Tensor blackman_window(std::int64_t length, bool periodic = true,
                                 DType dtype = DType::F32, const Device& device = {});

struct MelOptions {
  /// "slaney" gives each filter the same area.
  std::optional<std::string> norm = {};
  /// "htk" or "slaney".
  std::string mel_scale = "htk";
  DType dtype = DType::F32;
  Device device = {};
};

/// Triangular filters, as (n_freqs, n_mels), for frequencies from 0 to half the sample rate.
RICCI_API Tensor melscale_fbanks(std::int64_t n_freqs, double f_min, double f_max,
                                 std::int64_t n_mels, std::int64_t sample_rate,
                                 const MelOptions& options = {});

}  // namespace ricci::nn::functional
