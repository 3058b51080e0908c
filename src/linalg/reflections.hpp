// Householder's reflections 1 - weight v v', which bring a matrix into a simpler form.
#pragma once

#include "linalg/eigen.hpp"

namespace ricci::linalg {

/// A unitary matrix, as a product of reflections.
template <typename T>
struct Reflections {
  /// Column k is the v of reflection k, which starts in row k.
  Block<T> vectors;
  Eigen::VectorX<T> weights;

  explicit Reflections(Block<T> room)
      : vectors(room), weights(std::min(room.rows(), room.cols())) {}

  /// Makes reflection `k` take `x`, whose last rows are those of `vectors`, to a real multiple of
  /// its first element there. Turns `x` into v, and gives the multiple.
  double choose(Index k, Eigen::Ref<Eigen::VectorX<T>> x);
  /// Chooses all, so that their product with `r` is what `vectors` held. An `r` with too
  /// few rows gets the first ones.
  void factor(Block<T> r);
  /// Multiplies `x` from the left. It takes less work if `x` starts as columns of the identity.
  void apply(Block<T> x, bool is_identity = false) const;
};

}  // namespace ricci::linalg
