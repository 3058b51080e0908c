// What is done with one matrix. Each function takes its inputs, which it may spoil, and then its
// results, and gives whether it succeeded. No matrix is empty.
#pragma once

#include <complex>
#include <cstdint>
#include <span>

namespace ricci::linalg {

/// How far apart columns lie. At a power of two they would share a few sets of the cache.
constexpr std::int64_t stride_for(std::int64_t rows) { return rows % 64 == 0 ? rows + 8 : rows; }

/// Column-major. A vector is one column.
struct Matrix {
  void* data = nullptr;
  std::int64_t rows = 1;
  std::int64_t columns = 1;
};
using Matrices = std::span<const Matrix>;

/// `T` is `double` or its complex type. Sizes, orders and logarithms are always real.
template <typename T>
struct Elimination {
  /// a, which becomes l and u, then the row of a that each of their rows came from.
  static bool lu(Matrices all);
  /// a, and b, which becomes x.
  static bool solve(Matrices all);
  /// The same for a lower triangle.
  static bool solve_lower(Matrices all);
  /// a, then its determinant, and the sign and the logarithm of that.
  static bool determinant(Matrices all);
  /// a, then the slopes of its determinant. It may be singular.
  static bool cofactors(Matrices all);
  /// A lower triangle, which becomes l.
  static bool cholesky(Matrices all);
};

template <typename T>
struct Spectra {
  /// a, then r, and perhaps q.
  static bool qr(Matrices all);
  /// A lower triangle, then the values, and perhaps the vectors.
  static bool eigh(Matrices all);
  /// a, which is not wide, then s, and perhaps u and v.
  static bool svd(Matrices all);
};

}  // namespace ricci::linalg
