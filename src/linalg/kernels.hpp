// What Eigen does with one matrix. Each function takes its inputs and then its results, and gives
// whether it succeeded. No matrix is empty.
#pragma once

#include <complex>
#include <cstdint>
#include <span>

namespace ricci::linalg {

/// Row-major. A vector is one row.
struct Matrix {
  void* data = nullptr;
  std::int64_t rows = 1;
  std::int64_t columns = 1;
};
using Matrices = std::span<const Matrix>;

/// `T` is `double` or its complex type. Sizes, orders and logarithms are always real.
template <typename T>
struct Elimination {
  /// a, then l and u in one matrix, and the row of a that each of their rows came from.
  static bool lu(Matrices all);
  /// a, b, then x.
  static bool solve(Matrices all);
  /// The same for a lower triangle.
  static bool solve_lower(Matrices all);
  /// a, then its determinant, and the sign and the logarithm of that.
  static bool determinant(Matrices all);
  /// a, then the slopes of its determinant. It may be singular.
  static bool cofactors(Matrices all);
  /// A lower triangle, then l.
  static bool cholesky(Matrices all);
};

template <typename T>
struct Spectra {
  /// a, then q and r.
  static bool qr(Matrices all);
  /// A lower triangle, then the values, and perhaps the vectors.
  static bool eigh(Matrices all);
  /// a, then s, and perhaps u and vh.
  static bool svd(Matrices all);
};

}  // namespace ricci::linalg
