// A transform along one axis, as one program whose gradient is another.
#pragma once

#include <cstdint>

#include "fft/passes.hpp"

namespace ricci::fft {

/// Which side of a transform is real, so that the other needs only half of its last axis.
enum class Real : std::uint8_t { Neither, Input, Result };

struct Kind {
  Way way;
  Real real;
};

/// `length` is that of the whole, of which a half has `length / 2 + 1` frequencies.
Tensor transform(const Tensor& x, int axis, Kind kind, std::int64_t length, double scale);

}  // namespace ricci::fft
