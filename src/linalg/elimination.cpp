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
  Mapped<T> packed;
  std::vector<int> partners;

  explicit Factors(const Matrix& a) : packed(mapped<T>(a)), partners(std::min(a.rows, a.columns)) {
    Blocks<T>::factor_lu(packed, partners);
  }

  /// Replaces `x`, which starts as the right side.
  void solve(Block<T> x) {
    Blocks<T>::exchange_rows(x, partners);
    Blocks<T>::solve(Eigen::UnitLower, packed, x);
    Blocks<T>::solve(Eigen::Upper, packed, x);
  }
};

/// In parts, so that no partial product leaves the range of its type.
template <typename T>
struct Determinant {
  T sign = 1;
  double fraction = 1;
  int exponent = 0;

  explicit Determinant(const Factors<T>& factors) {
    for (Index n = 0; n < factors.packed.rows(); ++n) {
      const T pivot = factors.partners[n] == n ? factors.packed(n, n) : -factors.packed(n, n);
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
  Mapped<double> order = mapped<double>(all[1]);
  std::iota(order.data(), order.data() + order.size(), 0);
  Blocks<double>::exchange_rows(order, factors.partners);
  return true;
}

template <typename T>
bool Elimination<T>::solve(Matrices all) {
  Factors<T> factors(all[0]);
  factors.solve(mapped<T>(all[1]));
  return (factors.packed.diagonal().array() != T(0)).all();
}

template <typename T>
bool Elimination<T>::solve_lower(Matrices all) {
  Blocks<T>::solve(Eigen::Lower, mapped<T>(all[0]), mapped<T>(all[1]));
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
  Mapped<T>& packed = factors.packed;
  const double size = packed.diagonal().cwiseAbs().maxCoeff();
  for (T& pivot : packed.diagonal()) {
    if (pivot == T(0)) pivot = (size > 0 ? size : 1) * std::numeric_limits<double>::epsilon();
  }
  Mapped<T> slopes = mapped<T>(all[1]);
  slopes.setZero().diagonal().setConstant(Determinant<T>(factors).value());
  factors.solve(slopes);
  slopes.transposeInPlace();
  return true;
}

template <typename T>
bool Elimination<T>::cholesky(Matrices all) {
  Mapped<T> a = mapped<T>(all[0]);
  const bool is_definite = Blocks<T>::factor_cholesky(a);
  for (Index column = 1; column < a.cols(); ++column) a.col(column).head(column).setZero();
  return is_definite;
}

template struct Elimination<double>;
template struct Elimination<std::complex<double>>;

}  // namespace ricci::linalg
