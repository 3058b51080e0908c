#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <vector>

#include "linalg/eigen.hpp"

/// LAPACK's measure of a pivot, so that the factors are those of NumPy and PyTorch.
template <>
struct Eigen::internal::scalar_score_coeff_op<std::complex<double>> {
  using result_type = double;
  double operator()(const std::complex<double>& z) const { return Eigen::numext::norm1(z); }
};

namespace ricci::linalg {
namespace {

template <typename T>
struct Factors {
  Dense<T> packed;
  std::vector<int> order;
  int exchanges = 0;

  explicit Factors(const Matrix& a) : packed(mapped<T>(a)), order(a.rows) {
    std::vector<int> partners(std::min(a.rows, a.columns));
    // PartialPivLU is this, but only for square matrices.
    Eigen::internal::partial_lu_impl<T, Eigen::ColMajor, int>::blocked_lu(
        a.rows, a.columns, packed.data(), a.rows, partners.data(), exchanges);
    std::iota(order.begin(), order.end(), 0);
    for (std::size_t n = 0; n < partners.size(); ++n) std::swap(order[n], order[partners[n]]);
  }

  Dense<T> solve(const Dense<T>& b) const {
    Dense<T> x(b.rows(), b.cols());
    for (Eigen::Index row = 0; row < b.rows(); ++row) x.row(row) = b.row(order[row]);
    packed.template triangularView<Eigen::UnitLower>().solveInPlace(x);
    packed.template triangularView<Eigen::Upper>().solveInPlace(x);
    return x;
  }
};

/// In parts, so that no partial product leaves the range of its type.
template <typename T>
struct Determinant {
  T sign;
  double fraction = 1;
  int exponent = 0;

  explicit Determinant(const Factors<T>& factors) : sign(factors.exchanges % 2 == 0 ? 1 : -1) {
    for (const T& pivot : factors.packed.diagonal()) {
      const double size = std::abs(pivot);
      int shift = 0;
      fraction = std::frexp(fraction * size, &shift);
      exponent += shift;
      sign = size == 0 || sign == T(0)
                 ? T(0)
                 : sign * (std::isinf(size) ? T(std::copysign(1, std::real(pivot))) : pivot / size);
    }
  }

  T value() const { return sign * std::ldexp(fraction, exponent); }
};

}  // namespace

template <typename T>
bool Elimination<T>::lu(Matrices all) {
  const Factors<T> factors(all[0]);
  mapped<T>(all[1]) = factors.packed;
  std::ranges::copy(factors.order, static_cast<double*>(all[2].data));
  return true;
}

template <typename T>
bool Elimination<T>::solve(Matrices all) {
  const Factors<T> factors(all[0]);
  mapped<T>(all[2]) = factors.solve(mapped<T>(all[1]));
  return (factors.packed.diagonal().array() != T(0)).all();
}

template <typename T>
bool Elimination<T>::solve_lower(Matrices all) {
  const Dense<T> a = mapped<T>(all[0]);
  Dense<T> x = mapped<T>(all[1]);
  a.template triangularView<Eigen::Lower>().solveInPlace(x);
  mapped<T>(all[2]) = x;
  return true;
}

template <typename T>
bool Elimination<T>::determinant(Matrices all) {
  const Determinant<T> parts{Factors<T>(all[0])};
  mapped<T>(all[1])(0, 0) = parts.value();
  mapped<T>(all[2])(0, 0) = parts.sign;
  mapped<double>(all[3])(0, 0) =
      std::log(2 * parts.fraction) + (parts.exponent - 1) * std::numbers::ln2;
  return true;
}

template <typename T>
bool Elimination<T>::cofactors(Matrices all) {
  // They are continuous, so a pivot of 0 may give way to one that is too small to matter.
  Factors<T> factors(all[0]);
  const double size = factors.packed.diagonal().cwiseAbs().maxCoeff();
  for (T& pivot : factors.packed.diagonal()) {
    if (pivot == T(0)) pivot = (size > 0 ? size : 1) * std::numeric_limits<double>::epsilon();
  }
  Dense<T> diagonal = Dense<T>::Zero(all[0].rows, all[0].rows);
  diagonal.diagonal().setConstant(Determinant<T>(factors).value());
  mapped<T>(all[1]) = factors.solve(diagonal).transpose();
  return true;
}

template <typename T>
bool Elimination<T>::cholesky(Matrices all) {
  const Eigen::LLT<Dense<T>> factor(Dense<T>(mapped<T>(all[0])));
  mapped<T>(all[1]) = factor.matrixL();
  return factor.info() == Eigen::Success;
}

template struct Elimination<double>;
template struct Elimination<std::complex<double>>;

}  // namespace ricci::linalg
