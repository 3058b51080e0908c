#include "ricci/nn/audio.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "core/check.hpp"
#include "core/layout.hpp"
#include "ops/built_formula.hpp"
#include "ops/checks.hpp"
#include "ricci/fft.hpp"
#include "ricci/nn/resizing.hpp"
#include "ricci/ops.hpp"

namespace ricci::nn::functional {
namespace {

struct Frames {
  std::int64_t hop;
  /// As long as a frame.
  Tensor window;

  Frames(std::string_view op, const Tensor& input, std::int64_t n_fft, const StftOptions& options)
      : hop(options.hop_length.value_or(n_fft / 4)) {
    const std::int64_t length = options.win_length.value_or(n_fft);
    require_at_least(op, "n_fft", n_fft, 1);
    require_at_least(op, "hop_length", hop, 1);
    if (length < 1 || length > n_fft)
      fail("{}: win_length must be from 1 to n_fft, but is {}", op, length);
    require_same_device(op, {{"input", input}, {"window", options.window}});
    require_shape(op, {"window", options.window}, {length}, "win_length, or else n_fft");
    const std::int64_t before = (n_fft - length) / 2;
    window = pad(options.window ? *options.window : ones({length}, DType::F32, input.device()),
                 {before, n_fft - length - before});
  }
};

Tensor overlapped(const Tensor& frames, std::int64_t hop) {
  return BuiltFormula("istft", "y[..., hop*f + k] := x[..., f, k]")({{"x", frames}, {"hop", hop}});
}

/// `cosines` are the factors of the constant, of one period and of two.
Tensor cosine_window(std::string_view op, std::array<double, 3> cosines, std::int64_t length,
                     bool periodic, DType dtype, const Device& device) {
  require_at_least(op, "the length", length, 0);
  if (!is_float(dtype)) fail("{}: the type must be a float, but is {}", op, to_string(dtype));
  if (length <= 1) return ones({length}, dtype, device);
  const std::string angle = cast(working_type(dtype), "i") + " * step";
  return BuiltFormula(op, fmt::format("y[i] = a + b * cos({0}) + c * cos(2 * {0})", angle))(
      {{"y", empty({length}, dtype, device)},
       {"step", 2 * std::numbers::pi / static_cast<double>(periodic ? length : length - 1)},
       {"a", cosines[0]},
       {"b", cosines[1]},
       {"c", cosines[2]}});
}

/// Slaney's scale is a line up to 1 kHz, which is 15 mels, and a logarithm from there.
struct MelScale {
  bool is_htk;
  double growth = std::log(6.4) / 27;

  double of(double hertz) const {
    if (is_htk) return 2595 * std::log10(1 + hertz / 700);
    return hertz < 1000 ? hertz * 0.015 : 15 + std::log(hertz / 1000) / growth;
  }
  double hertz_at(double mels) const {
    if (is_htk) return 700 * (std::pow(10, mels / 2595) - 1);
    return mels < 15 ? mels / 0.015 : 1000 * std::exp((mels - 15) * growth);
  }
};

}  // namespace

Tensor stft(const Tensor& input, std::int64_t n_fft, const StftOptions& options) {
  constexpr std::string_view op = "stft";
  require_rank(op, {"input", input}, 1, kMaxRank - 1, "(..., samples)");
  const Frames frames(op, input, n_fft, options);
  const Tensor signal =
      options.center ? pad(input, {n_fft / 2, n_fft / 2}, options.pad_mode) : input;
  if (signal.size(-1) < n_fft)
    fail("{}: n_fft is {}, but there are only {} samples", op, n_fft, signal.size(-1));
  const Tensor weighted = signal.windows(-1, n_fft, frames.hop) * frames.window;
  const bool is_real = !is_complex(weighted.dtype());
  if (options.onesided == true && !is_real)
    fail("{}: a complex signal or window needs both sides", op);
  const auto transform = options.onesided.value_or(is_real) ? fft::rfft : fft::fft;
  return transform(weighted, {}, -1, options.normalized ? "ortho" : "backward").transpose(-2, -1);
}

Tensor istft(const Tensor& input, std::int64_t n_fft, const StftOptions& options,
             std::optional<std::int64_t> length, bool return_complex) {
  constexpr std::string_view op = "istft";
  require_rank(op, {"input", input}, 2, kMaxRank, "(..., frequencies, frames)");
  require_at_least(op, "the number of frames", input.size(-1), 1);
  require_at_least(op, "length", length.value_or(0), 0);
  const Frames frames(op, input, n_fft, options);
  const bool onesided = options.onesided.value_or(input.size(-2) != n_fft);
  if (const std::int64_t count = onesided ? n_fft / 2 + 1 : n_fft; input.size(-2) != count)
    fail("{}: input has {} frequencies, but an n_fft of {} gives {}", op, input.size(-2), n_fft,
         count);
  if (onesided && return_complex) fail("{}: a complex signal needs both sides", op);
  const Tensor parts = (return_complex ? fft::ifft : fft::irfft)(
      input.transpose(-2, -1), n_fft, -1, options.normalized ? "ortho" : "backward");
  const std::int64_t start = options.center ? n_fft / 2 : 0;
  const std::int64_t total = n_fft + frames.hop * (input.size(-1) - 1);
  const Slice kept = {start, start + std::min(length.value_or(total - 2 * start), total - start)};
  const Tensor weights =
      overlapped((frames.window * frames.window).broadcast_to({input.size(-1), n_fft}), frames.hop)
          .slice(-1, kept);
  require_all(
      abs(weights) > 1e-11,
      "istft: the windows leave some samples without weight\n  use a shorter hop, or center");
  const Tensor signal = overlapped(parts * frames.window, frames.hop).slice(-1, kept) / weights;
  return length > signal.size(-1) ? pad(signal, {0, *length - signal.size(-1)}) : signal;
}

Tensor hann_window(std::int64_t length, bool periodic, DType dtype, const Device& device) {
  return cosine_window("hann_window", {0.5, -0.5, 0}, length, periodic, dtype, device);
}

Tensor hamming_window(std::int64_t length, bool periodic, DType dtype, const Device& device) {
  return cosine_window("hamming_window", {0.54, -0.46, 0}, length, periodic, dtype, device);
}

Tensor blackman_window(std::int64_t length, bool periodic, DType dtype, const Device& device) {
  return cosine_window("blackman_window", {0.42, -0.5, 0.08}, length, periodic, dtype, device);
}

Tensor melscale_fbanks(std::int64_t n_freqs, double f_min, double f_max, std::int64_t n_mels,
                       std::int64_t sample_rate, const MelOptions& options) {
  constexpr std::string_view op = "melscale_fbanks";
  require_at_least(op, "n_freqs", n_freqs, 1);
  require_at_least(op, "n_mels", n_mels, 1);
  require_at_least(op, "sample_rate", sample_rate, 1);
  if (!(0 <= f_min && f_min < f_max))
    fail("{}: f_min must be from 0 to below f_max, but they are {} and {}", op, f_min, f_max);
  if (options.norm && options.norm != "slaney")
    fail(R"({}: the only norm is "slaney", but it is "{}")", op, *options.norm);
  if (options.mel_scale != "htk" && options.mel_scale != "slaney")
    fail(R"({}: mel_scale must be "htk" or "slaney", but is "{}")", op, options.mel_scale);
  const MelScale scale = {options.mel_scale == "htk"};
  std::vector<double> corners(n_mels + 2);
  for (std::size_t n = 0; n < corners.size(); ++n) {
    const double share = static_cast<double>(n) / static_cast<double>(n_mels + 1);
    corners[n] = scale.hertz_at(std::lerp(scale.of(f_min), scale.of(f_max), share));
  }
  const std::string text = fmt::format(
      "y[k, m] := relu(min((f[k] - c[m]) / (c[m+1] - c[m]), (c[m+2] - f[k]) / (c[m+2] - "
      "c[m+1]))){} (m in 0:count)",
      options.norm ? " * 2 / (c[m+2] - c[m])" : "");
  const std::int64_t highest = sample_rate / 2;
  const Tensor filters = BuiltFormula(
      op, text)({{"f", linspace(0, static_cast<double>(highest), n_freqs, true, DType::F64)},
                 {"c", from_vector(corners)},
                 {"count", n_mels}});
  return asarray(filters, options.dtype, options.device);
}

}  // namespace ricci::nn::functional
