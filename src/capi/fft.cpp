#include "ricci/fft.hpp"

#include <array>

#include "capi/support.hpp"

using namespace ricci;
using namespace ricci::capi;

ricci_status ricci_fft(const ricci_tensor* x, ricci_transform transform, int64_t n, int32_t axis,
                       const char* norm, ricci_tensor** y) {
  constexpr std::array kTransforms = {fft::fft, fft::ifft, fft::rfft, fft::irfft};
  return produce(__func__, y, [&] {
    if (transform < 0 || transform >= std::ssize(kTransforms))
      refuse("{} is no transform", transform);
    return kTransforms.at(transform)(tensor_from(x, "x"), n != 0 ? std::optional(n) : std::nullopt,
                                     axis, norm != nullptr ? norm : "backward");
  });
}
