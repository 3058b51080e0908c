// Short-time Fourier transforms, windows and mel filters.

#include "define.hpp"
#include "functional.hpp"
#include "ricci/ops.hpp"

namespace ricci::python {
namespace {

namespace F = nn::functional;
using Length = std::optional<std::int64_t>;
using MaybeTensor = std::optional<Tensor>;

Tensor stft(const Tensor& input, std::int64_t n_fft, Length hop, Length length,
            const MaybeTensor& window, bool center, const std::string& pad_mode, bool normalized,
            std::optional<bool> onesided, std::optional<bool> return_complex) {
  const Tensor y =
      F::stft(input, n_fft, {hop, length, window, center, pad_mode, normalized, onesided});
  return return_complex.value_or(true) ? y : stack({real(y), imag(y)}, -1);
}

Tensor istft(const Tensor& input, std::int64_t n_fft, Length hop, Length length,
             const MaybeTensor& window, bool center, bool normalized, std::optional<bool> onesided,
             Length total, bool return_complex) {
  return F::istft(input, n_fft, {hop, length, window, center, "", normalized, onesided}, total,
                  return_complex);
}

template <auto window>
Tensor make_window(std::int64_t length, bool periodic, std::optional<DType> dtype,
                   const std::optional<Device>& device) {
  return window(length, periodic, dtype.value_or(DType::F32), device.value_or(Device()));
}

Tensor mel_filters(std::int64_t n_freqs, double f_min, double f_max, std::int64_t n_mels,
                   std::int64_t sample_rate, const std::optional<std::string>& norm,
                   const std::string& scale, std::optional<DType> dtype,
                   const std::optional<Device>& device) {
  return F::melscale_fbanks(n_freqs, f_min, f_max, n_mels, sample_rate,
                            {norm, scale, dtype.value_or(DType::F32), device.value_or(Device())});
}

}  // namespace

void bind_audio(nb::module_& module) {
  define(module, "stft", stft, "input"_a, "n_fft"_a, optional("hop_length"), optional("win_length"),
         optional("window"), "center"_a = true, "pad_mode"_a = "reflect", "normalized"_a = false,
         optional("onesided"), optional("return_complex"),
         "From (..., samples) to the complex (..., frequencies, frames).");
  define(module, "istft", istft, "input"_a, "n_fft"_a, optional("hop_length"),
         optional("win_length"), optional("window"), "center"_a = true, "normalized"_a = false,
         optional("onesided"), optional("length"), "return_complex"_a = false,
         "The signal whose `stft` is nearest to `input`.");
  const auto window = [&](const char* name, auto* make) {
    define(module, name, make, "window_length"_a, "periodic"_a = true, nb::kw_only(),
           optional("dtype"), optional("device"), "A window for `stft`.");
  };
  window("hann_window", make_window<F::hann_window>);
  window("hamming_window", make_window<F::hamming_window>);
  window("blackman_window", make_window<F::blackman_window>);
  define(module, "melscale_fbanks", mel_filters, "n_freqs"_a, "f_min"_a, "f_max"_a, "n_mels"_a,
         "sample_rate"_a, optional("norm"), "mel_scale"_a = "htk", nb::kw_only(), optional("dtype"),
         optional("device"), "Triangular filters, as (n_freqs, n_mels).");
}

}  // namespace ricci::python
