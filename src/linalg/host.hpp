// Runs a kernel on each matrix of a batch, as an op that every transform can follow.
#pragma once

#include <array>
#include <functional>
#include <string_view>
#include <vector>

#include "linalg/kernels.hpp"
#include "ops/batches.hpp"
#include "ricci/grad.hpp"

/// A kernel for real matrices, and its twin for complex ones.
#define RICCI_KERNELS(family, name) \
  std::array { &family<double>::name, &family<std::complex<double>>::name }

namespace ricci::linalg {

struct Job {
  struct Result {
    /// For one matrix.
    Shape shape;
    /// `Same` has the type of the inputs, and `InPlace` is what the kernel makes of the last one.
    enum Kind : std::uint8_t { Same, InPlace, Real, Position } kind = Same;
    /// Its elements, or those of its diagonal, where the inputs are empty.
    bool is_one_if_empty = false;
  };

  /// Literals, since a trace keeps them.
  std::string_view op;
  std::array<bool (*)(Matrices), 2> kernels;
  std::vector<Result> results;
  std::string_view failure = "the iteration does not converge";
};

using Pullback = std::function<Tensors(const Tensors& inputs, const Tensors& results,
                                       const Tensors& cotangents)>;

/// The inputs have one type, one device and one batch.
Tensors run(const Job& job, const Tensors& inputs, const Pullback& pullback);

/// Refuses a tensor of fewer than two axes, and makes floats of integers.
Tensor as_matrices(std::string_view op, const Tensor& a);
Tensor as_squares(std::string_view op, const Tensor& a);

/// A view, where it is real.
Tensor conjugate(const Tensor& a);
inline Tensor adjoint(const Tensor& a) { return conjugate(a).transpose(-2, -1); }
inline Tensor first_columns(const Tensor& a, std::int64_t count) {
  return a.slice(-1, {.stop = count});
}
inline Tensor first_rows(const Tensor& a, std::int64_t count) {
  return a.slice(-2, {.stop = count});
}

}  // namespace ricci::linalg
