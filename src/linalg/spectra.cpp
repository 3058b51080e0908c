#include <Eigen/Eigenvalues>
#include <Eigen/SVD>
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "linalg/bands.hpp"
#include "linalg/block_work.hpp"
#include "linalg/secular.hpp"

namespace ricci::linalg {
namespace {

/// Up to these sizes, Eigen's rotations take less time.
constexpr Index kSmallEigh = 32;
constexpr Index kSmallSvd = 8;

/// Finds the spectrum of two bands from those of their halves. Without vectors, it keeps only the
/// first and the last row of the right ones.
struct Halving {
  Bands& bands;
  bool is_symmetric;
  bool needs_vectors;

  Spectrum solve(Index first, Index size) const {
    if (size == 1) return single(bands.diagonal[first]);
    const Index half = size / 2;
    double& corner = bands.diagonal[first + half - 1];
    double before = corner;
    double after = bands.beside[first + half - 1];
    if (is_symmetric) {
      corner -= std::abs(after);
      bands.diagonal[first + half] -= std::abs(after);
      before = std::sqrt(std::abs(after));
      after = std::copysign(before, after);
    } else {
      corner = 0;
    }
    const Spectrum early = solve(first, half);
    const Spectrum late = solve(first + half, size - half);
    Eigen::VectorXd d(size);
    Eigen::VectorXd z(size);
    d << early.values, late.values;
    z << before * early.right.bottomRows<1>().transpose(), after * late.right.row(0).transpose();
    Spectrum change = is_symmetric ? with_outer_product(std::move(d), std::move(z))
                                   : with_row(std::move(d), std::move(z), half - 1, needs_vectors);
    return {std::move(change.values), joined(early.right, late.right, change.right),
            joined(early.left, late.left, change.left)};
  }

  Spectrum single(double value) const {
    Spectrum spectrum = {Eigen::VectorXd::Constant(1, is_symmetric ? value : std::abs(value)),
                         {1, 1},
                         {1, needs_vectors && !is_symmetric ? 1 : 0}};
    spectrum.right.setOnes();
    spectrum.left.setConstant(value < 0 ? -1 : 1);
    return spectrum;
  }

  Work<double> joined(const Work<double>& early, const Work<double>& late,
                      const Work<double>& change) const {
    if (change.cols() == 0) return {0, 0};
    const Index above = needs_vectors ? early.rows() : 1;
    const Index below = needs_vectors ? late.rows() : 1;
    Work<double> whole(above + below, change.cols());
    assign_product(whole.topRows(above), early.topRows(above), change.topRows(early.cols()));
    assign_product(whole.bottomRows(below), late.bottomRows(below), change.bottomRows(late.cols()));
    return whole;
  }
};

/// Eigenvalues ascend, and singular values descend. Vectors without columns are not needed.
template <typename T>
void solve_bands(Bands bands, bool is_symmetric, Block<double> values, Block<T> right,
                 Block<T> left) {
  const Spectrum found = Halving{bands, is_symmetric, right.cols() > 0}.solve(0, values.size());
  std::vector<Index> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  const double sign = is_symmetric ? 1 : -1;
  std::ranges::sort(order, {}, [&](Index n) { return std::pair(sign * found.values[n], n); });
  values = found.values(order);
  for (Index n = 0; n < right.cols(); ++n) right.col(n) = found.right.col(order[n]);
  for (Index n = 0; n < left.cols(); ++n) left.col(n) = found.left.col(order[n]);
}

/// Keeps sums of squares in range. Gives what it has divided by, or NaN if `a` is not finite.
template <typename T>
double normalise(Block<T> a) {
  if (const double squares = a.squaredNorm(); 0x1p-64 < squares && squares < 0x1p64) return 1;
  if (!a.allFinite()) return std::numeric_limits<double>::quiet_NaN();
  const double unit = unit_of(a.template lpNorm<Eigen::Infinity>());
  a *= 1 / unit;
  return unit;
}

/// The first result is real.
template <typename T>
bool give_nans(Matrices results) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  mapped<double>(results[0]).setConstant(kNan);
  for (const Matrix& result : results.subspan(1)) mapped<T>(result).setConstant(kNan);
  return true;
}

/// `a` is not wide. `u` starts as columns of the identity, and it and `v` may have none.
template <typename T>
void decompose(Block<T> a, Block<double> s, Block<T> u, Block<T> v) {
  const Index size = a.cols();
  const bool needs_vectors = v.cols() > 0;
  Block<T> square = u.topLeftCorner(size, v.cols());
  if (a.rows() == size && size <= kSmallSvd) {
    const Eigen::JacobiSVD<Dense<T>, Eigen::NoQRPreconditioner> solver(
        a, needs_vectors ? Eigen::ComputeFullU | Eigen::ComputeFullV : 0);
    s = solver.singularValues();
    if (needs_vectors) std::tie(u, v) = std::tie(solver.matrixU(), solver.matrixV());
    return;
  }
  Reflections<T> q(a);
  if (size <= kSmallSvd || 2 * a.rows() > 3 * size) {
    Work<T> r(size, size);
    q.factor(r);
    decompose<T>(r, s, square, v);
  } else {
    Work<T> room(size - 1, size - 1);
    Reflections<T> p(room);
    solve_bands<T>(Reduction<T>::bidiagonal(a, q, p), false, s, v, square);
    if (needs_vectors) p.apply(v.bottomRows(size - 1));
  }
  if (needs_vectors) q.apply(u);
}

/// Result `n`, or a matrix without columns if there are fewer.
template <typename T>
Mapped<T> if_wanted(Matrices all, std::size_t n) {
  return mapped<T>(n < all.size() ? all[n] : Matrix{all[0].data, all[0].rows, 0});
}

}  // namespace

template <typename T>
bool Spectra<T>::qr(Matrices all) {
  Reflections<T> reflections(mapped<T>(all[0]));
  reflections.factor(mapped<T>(all[1]));
  if (all.size() > 2) reflections.apply(mapped<T>(all[2]).setIdentity(), true);
  return true;
}

template <typename T>
bool Spectra<T>::eigh(Matrices all) {
  Mapped<T> a = mapped<T>(all[0]);
  Mapped<double> values = mapped<double>(all[1]);
  Mapped<T> vectors = if_wanted<T>(all, 2);
  a.template triangularView<Eigen::StrictlyUpper>() = a.adjoint();
  a.diagonal() = a.diagonal().real();
  const double unit = normalise<T>(a);
  if (std::isnan(unit)) return give_nans<T>(all.subspan(1));
  const bool needs_vectors = vectors.cols() > 0;
  if (a.rows() <= kSmallEigh) {
    const Eigen::SelfAdjointEigenSolver<Dense<T>> solver(
        a, needs_vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
    values = solver.eigenvalues() * unit;
    if (needs_vectors) vectors = solver.eigenvectors();
    return solver.info() == Eigen::Success;
  }
  Reflections<T> q(a.bottomRows(a.rows() - 1));
  solve_bands<T>(Reduction<T>::tridiagonal(a, q), true, values, vectors, a.leftCols(0));
  values *= unit;
  if (needs_vectors) q.apply(vectors.bottomRows(a.rows() - 1));
  return true;
}

template <typename T>
bool Spectra<T>::svd(Matrices all) {
  const double unit = normalise<T>(mapped<T>(all[0]));
  if (std::isnan(unit)) return give_nans<T>(all.subspan(1));
  decompose<T>(mapped<T>(all[0]), mapped<double>(all[1]), if_wanted<T>(all, 2).setIdentity(),
               if_wanted<T>(all, 3));
  mapped<double>(all[1]) *= unit;
  return true;
}

template struct Spectra<double>;
template struct Spectra<std::complex<double>>;

}  // namespace ricci::linalg
