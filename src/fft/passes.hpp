#pragma once

#include "ricci/tensor.hpp"

namespace ricci::fft {

/// The sign of the exponent is negative going forwards.
enum class Way : bool { Forwards, Backwards };

/// The discrete Fourier transform of the complex `x[b,n,c]` along `n`, times `scale`.
Tensor run_passes(const Tensor& x, Way way, double scale);

}  // namespace ricci::fft
