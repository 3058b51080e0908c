#include <Eigen/Eigenvalues>
#include <Eigen/SVD>
#include <cmath>
#include <limits>

#include "linalg/blocks.hpp"

namespace ricci::linalg {
namespace {

/// For an input that is not finite. The first result is real.
template <typename T>
bool give_nans(Matrices results) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  mapped<double>(results[0]).setConstant(kNan);
  for (const Matrix& result : results.subspan(1)) mapped<T>(result).setConstant(kNan);
  return true;
}

}  // namespace

template <typename T>
bool Spectra<T>::qr(Matrices all) {
  // A reflection sums squares, which must stay in range.
  const double largest = mapped<T>(all[0]).template lpNorm<Eigen::Infinity>();
  const double unit = std::isnormal(largest) ? std::ldexp(1.0, std::ilogb(largest)) : 1;
  Columns<T> a(all[0]);
  a.all() /= unit;
  Columns<T> q(all[1].rows, all[1].columns);
  q.all().setIdentity();
  Blocks<T>::factor_qr(a.all(), q.all());
  q.store(all[1]);
  a.store(all[2]);
  mapped<T>(all[2]).template triangularView<Eigen::StrictlyLower>().setZero();
  mapped<T>(all[2]) *= unit;
  return true;
}

template <typename T>
bool Spectra<T>::eigh(Matrices all) {
  const Dense<T> a = mapped<T>(all[0]).template triangularView<Eigen::Lower>();
  if (!a.allFinite()) return give_nans<T>(all.subspan(1));
  const bool has_vectors = all.size() > 2;
  const Eigen::SelfAdjointEigenSolver<Dense<T>> solver(
      a, has_vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
  mapped<double>(all[1]) = solver.eigenvalues().transpose();
  if (has_vectors) mapped<T>(all[2]) = solver.eigenvectors();
  return solver.info() == Eigen::Success;
}

template <typename T>
bool Spectra<T>::svd(Matrices all) {
  const Dense<T> a = mapped<T>(all[0]);
  if (!a.allFinite()) return give_nans<T>(all.subspan(1));
  unsigned wanted = 0;
  if (all.size() > 2) {
    wanted = all[2].columns == all[3].rows ? Eigen::ComputeThinU | Eigen::ComputeThinV
                                           : Eigen::ComputeFullU | Eigen::ComputeFullV;
  }
  const Eigen::BDCSVD<Dense<T>> solver(a, wanted);
  mapped<double>(all[1]) = solver.singularValues().transpose();
  if (wanted == 0) return true;
  mapped<T>(all[2]) = solver.matrixU();
  mapped<T>(all[3]) = solver.matrixV().adjoint();
  return true;
}

template struct Spectra<double>;
template struct Spectra<std::complex<double>>;

}  // namespace ricci::linalg
