// Eliminations that halve a matrix until Eigen takes it. Nearly all their work is then in products.
#pragma once

#include <span>

#include "linalg/eigen.hpp"

namespace ricci::linalg {

template <typename T>
struct Blocks {
  /// Each row k changes places with row `partners[k]`, in turn.
  static void exchange_rows(Block<T> a, std::span<const int> partners);
  static void factor_lu(Block<T> a, std::span<int> partners);
  /// Reads and writes the lower triangle, and spoils the other. Says whether `a` is positive
  /// definite.
  static bool factor_cholesky(Block<T> a);

  /// `mode` is Eigen's Lower, UnitLower or Upper.
  static void solve(Eigen::UpLoType mode, Block<T> triangle, Block<T> x);
};

}  // namespace ricci::linalg
