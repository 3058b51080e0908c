#include "linalg/bands.hpp"

#include <algorithm>

#include "linalg/block_work.hpp"

namespace ricci::linalg {
namespace {

/// The corner of a matrix that is still to be reduced, less the product `left right'`. That gathers
/// the changes of some steps, so that the matrix is seldom written and keeps its shape for a while.
template <typename T>
class Remainder {
 public:
  using Vector = Eigen::VectorX<T>;

  explicit Remainder(Block<T> a)
      : whole_(a), left_(a.rows(), 2 * kSteps), right_(a.cols(), 2 * kSteps) {}

  /// Each step starts with this. The vectors span the corner, which may start a little before `k`.
  Vector column(Index k) {
    if (k - first_ == kSteps) {
      first_ = k;
      subtract_product(corner(), left(), right().adjoint());
      count_ = 0;
    }
    return corner().col(k - first_) - left() * right().row(k - first_).adjoint();
  }
  Vector adjoint_of_row(Index k) {
    return corner().row(k - first_).adjoint() - right() * left().row(k - first_).adjoint();
  }
  double diagonal_of(const Vector& column, Index k) const { return std::real(column[k - first_]); }

  Vector times(const Vector& v) {
    Vector y(corner().rows());
    assign_product(y, corner(), v);
    y.noalias() -= left() * (right().adjoint() * v);
    return y;
  }
  Vector adjoint_times(const Vector& u) {
    Vector y(corner().cols());
    assign_product(y, corner().transpose(), u.conjugate());
    y = y.conjugate();
    y.noalias() -= right() * (left().adjoint() * u);
    return y;
  }

  /// A step may subtract two such products `l r'`.
  void subtract(const Vector& l, const Vector& r) {
    left_.col(count_).tail(l.size()) = l;
    right_.col(count_++).tail(r.size()) = r;
  }

 private:
  static constexpr Index kSteps = 16;

  auto corner() { return whole_.bottomRightCorner(whole_.rows() - first_, whole_.cols() - first_); }
  auto left() { return left_.bottomLeftCorner(whole_.rows() - first_, count_); }
  auto right() { return right_.bottomLeftCorner(whole_.cols() - first_, count_); }

  Block<T> whole_;
  Work<T> left_;
  Work<T> right_;
  Index first_ = 0;
  Index count_ = 0;
};

}  // namespace

template <typename T>
Bands Reduction<T>::tridiagonal(Block<T> a, Reflections<T>& q) {
  Bands bands(a.cols());
  Remainder<T> rest(a);
  for (Index k = 0;; ++k) {
    Eigen::VectorX<T> v = rest.column(k);
    bands.diagonal[k] = rest.diagonal_of(v, k);
    if (k + 1 == a.cols()) return bands;
    bands.beside[k] = q.choose(k, v);
    Eigen::VectorX<T> w = rest.times(v) * q.weights[k];
    w -= Eigen::numext::conj(q.weights[k]) * v.dot(w) / 2.0 * v;
    rest.subtract(v, w);
    rest.subtract(w, v);
  }
}

template <typename T>
Bands Reduction<T>::bidiagonal(Block<T> a, Reflections<T>& q, Reflections<T>& p) {
  Bands bands(a.cols());
  Remainder<T> rest(a);
  for (Index k = 0;; ++k) {
    Eigen::VectorX<T> u = rest.column(k);
    bands.diagonal[k] = q.choose(k, u);
    if (k + 1 == a.cols()) return bands;
    rest.subtract(u, rest.adjoint_times(u) * q.weights[k]);
    Eigen::VectorX<T> v = rest.adjoint_of_row(k);
    bands.beside[k] = p.choose(k, v);
    rest.subtract(rest.times(v) * p.weights[k], v);
  }
}

template struct Reduction<double>;
template struct Reduction<std::complex<double>>;

}  // namespace ricci::linalg
