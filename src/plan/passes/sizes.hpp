// Arithmetic on the sizes of indices and tensors.
#pragma once

#include <cstdint>

#include "ir/program.hpp"

namespace ricci::plan {

/// Sizes and strides up to this are constants of a kernel. Larger ones are its arguments.
constexpr std::int64_t kLargestConstant = 16;

/// On a CPU, vectors with a stride up to this are loaded whole and shuffled.
constexpr int kLargestShuffledStride = 4;

/// A reduction of so many terms takes far longer than one test of whether it is needed.
constexpr double kManyTerms = 64;

constexpr std::int64_t divide_up(std::int64_t a, std::int64_t b) { return a / b + (a % b != 0); }
constexpr std::int64_t round_up(std::int64_t a, std::int64_t b) { return divide_up(a, b) * b; }

inline double bytes_of(const ir::TensorInfo& tensor) {
  return static_cast<double>(tensor.layout.size()) * size_of(tensor.dtype);
}

}  // namespace ricci::plan
