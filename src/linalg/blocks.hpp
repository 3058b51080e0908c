// Factorisations that halve a matrix until Eigen takes it. Nearly all their work is then in
// products of blocks, which are formulas, and so use the processor's widest vectors and all its
// cores.
#pragma once

#include <complex>
#include <span>

#include "linalg/eigen.hpp"

namespace ricci::linalg {

template <typename T>
struct Blocks {
  using Block = Eigen::Ref<Dense<T>>;

  /// Each row k has changed places with row `partners[k]`, in turn.
  static void factor_lu(Block a, std::span<int> partners);
  /// Reads and writes the lower triangle, and spoils the other. Says whether `a` is positive
  /// definite.
  static bool factor_cholesky(Block a);
  /// Leaves r, with the reflections below it. `q` starts as some columns of the identity.
  static void factor_qr(Block a, Block q);

  /// `mode` is Eigen's Lower, UnitLower or Upper.
  static void solve(Eigen::UpLoType mode, Block triangle, Block x);
};

}  // namespace ricci::linalg
