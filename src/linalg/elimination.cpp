#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <vector>

#include "linalg/blocks.hpp"

namespace ricci::linalg {
namespace {

template <typename T>
struct Factors {
  Columns<T> packed;
  std::vector<int> order;
  int exchanges = 0;

  explicit Factors(const Matrix& a) : packed(a), order(a.rows) {
    std::vector<int> partners(std::min(a.rows, a.columns));
    Blocks<T>::factor_lu(packed.all(), partners);
    std::iota(order.begin(), order.end(), 0);
    for (int n = 0; n < std::ssize(partners); ++n) {
      std::swap(order[n], order[partners[n]]);
      exchanges += partners[n] != n ? 1 : 0;
    }
  }

  /// Replaces `x`, which starts as the right side.
  void solve(Eigen::Ref<Dense<T>> x) {
    Eigen::VectorX<T> old;
    for (auto column : x.colwise()) column = (old = column)(order);
    Blocks<T>::solve(Eigen::UnitLower, packed.all(), x);
    Blocks<T>::solve(Eigen::Upper, packed.all(), x);
  }
};

/// In parts, so that no partial product leaves the range of its type.
template <typename T>
struct Determinant {
  T sign;
  double fraction = 1;
  int exponent = 0;

  explicit Determinant(Factors<T>& factors) : sign(factors.exchanges % 2 == 0 ? 1 : -1) {
    const Eigen::VectorX<T> pivots = factors.packed.all().diagonal();
    for (const T& pivot : pivots) {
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
  Factors<T> factors(all[0]);
  factors.packed.store(all[1]);
  std::ranges::copy(factors.order, static_cast<double*>(all[2].data));
  return true;
}

template <typename T>
bool Elimination<T>::solve(Matrices all) {
  Factors<T> factors(all[0]);
  Columns<T> x(all[1]);
  factors.solve(x.all());
  x.store(all[2]);
  return (factors.packed.all().diagonal().array() != T(0)).all();
}

template <typename T>
bool Elimination<T>::solve_lower(Matrices all) {
  Columns<T> x(all[1]);
  Blocks<T>::solve(Eigen::Lower, Columns<T>(all[0]).all(), x.all());
  x.store(all[2]);
  return true;
}

template <typename T>
bool Elimination<T>::determinant(Matrices all) {
  Factors<T> factors(all[0]);
  const Determinant<T> parts(factors);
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
  auto packed = factors.packed.all();
  const double size = packed.diagonal().cwiseAbs().maxCoeff();
  for (T& pivot : packed.diagonal()) {
    if (pivot == T(0)) pivot = (size > 0 ? size : 1) * std::numeric_limits<double>::epsilon();
  }
  Dense<T> diagonal = Dense<T>::Zero(all[0].rows, all[0].rows);
  diagonal.diagonal().setConstant(Determinant<T>(factors).value());
  factors.solve(diagonal);
  mapped<T>(all[1]) = diagonal.transpose();
  return true;
}

template <typename T>
bool Elimination<T>::cholesky(Matrices all) {
  Columns<T> a(all[0]);
  const bool is_definite = Blocks<T>::factor_cholesky(a.all());
  a.store(all[1]);
  mapped<T>(all[1]).template triangularView<Eigen::StrictlyUpper>().setZero();
  return is_definite;
}

template struct Elimination<double>;
template struct Elimination<std::complex<double>>;

}  // namespace ricci::linalg
