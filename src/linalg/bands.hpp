// Brings a matrix down to a real diagonal and one band beside it.
#pragma once

#include "linalg/reflections.hpp"

namespace ricci::linalg {

struct Bands {
  Eigen::VectorXd diagonal;
  Eigen::VectorXd beside;

  explicit Bands(Index size) : diagonal(size), beside(size - 1) {}
};

template <typename T>
struct Reduction {
  /// The Hermitian `a` is q b q', where b has the band on both sides. `q` lacks the first row and
  /// column, and may lie in `a`.
  static Bands tridiagonal(Block<T> a, Reflections<T>& q);
  /// `a` is q b p', and not wide. The band lies above. `q` may lie in `a`, and `p` lacks the first
  /// row and column.
  static Bands bidiagonal(Block<T> a, Reflections<T>& q, Reflections<T>& p);
};

}  // namespace ricci::linalg
