#include "linalg/blocks.hpp"

#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <algorithm>
#include <utility>

#include "linalg/block_work.hpp"

/// LAPACK's measure of a pivot, so that the factors are those of NumPy and PyTorch.
template <>
struct Eigen::internal::scalar_score_coeff_op<std::complex<double>> {
  using result_type = double;
  double operator()(const std::complex<double>& z) const { return Eigen::numext::norm1(z); }
};

namespace ricci::linalg {
namespace {

constexpr Index kLeaf = 16;
/// Plain loops are through with a matrix of this size before Eigen has set up its own.
constexpr Index kTiny = 6;

template <typename T>
void factor_tiny(Block<T>& a, std::span<int> partners) {
  for (int k = 0; k < a.cols(); ++k) {
    int best = k;
    for (int i = k + 1; i < a.rows(); ++i)
      best = Eigen::numext::norm1(a(i, k)) > Eigen::numext::norm1(a(best, k)) ? i : best;
    partners[k] = best;
    for (int j = 0; j < a.cols(); ++j) std::swap(a(k, j), a(best, j));
    for (int i = k + 1; i < a.rows(); ++i) {
      if (a(k, k) != T(0)) a(i, k) /= a(k, k);
      for (int j = k + 1; j < a.cols(); ++j) a(i, j) -= a(i, k) * a(k, j);
    }
  }
}

template <typename T>
void solve_tiny(Eigen::UpLoType mode, const Block<T>& triangle, Block<T>& x) {
  const Index size = triangle.rows();
  const auto row = [&](Index turn) { return mode == Eigen::Upper ? size - 1 - turn : turn; };
  for (Index i = 0; i < size; ++i) {
    for (Index column = 0; column < x.cols(); ++column) {
      T rest = x(row(i), column);
      for (Index j = 0; j < i; ++j) rest -= triangle(row(i), row(j)) * x(row(j), column);
      x(row(i), column) = mode == Eigen::UnitLower ? rest : rest / triangle(row(i), row(i));
    }
  }
}

/// At a whole number of leaves, so that few shapes need a plan.
Index half_of(Index size) { return (size / kLeaf + 1) / 2 * kLeaf; }

/// Subtracts from the lower triangle of `c`, and from some of the other.
template <typename T>
void subtract_below(Block<T> c, Block<T> a, Block<T> b) {
  if (c.rows() <= 8 * kLeaf) return subtract_product(c, a, b);
  const Index half = half_of(c.rows());
  const Index rest = c.rows() - half;
  subtract_below<T>(c.topLeftCorner(half, half), a.topRows(half), b.leftCols(half));
  subtract_product(c.bottomLeftCorner(rest, half), a.bottomRows(rest), b.leftCols(half));
  subtract_below<T>(c.bottomRightCorner(rest, rest), a.bottomRows(rest), b.rightCols(rest));
}

/// Takes the rows in turn, and the columns side by side.
void substitute(Eigen::UpLoType mode, Tensor triangle, Tensor x) {
  static constinit OpFormula lower(
      "linalg", "y[i, c] := a[i, j] * y[j, c] if j < i |> (x[i, c] - _) / a[i, i]");
  static constinit OpFormula unit_lower("linalg",
                                        "y[i, c] := a[i, j] * y[j, c] if j < i |> x[i, c] - _");
  if (mode == Eigen::Upper) std::tie(triangle, x) = std::pair(triangle.flip({0, 1}), x.flip(0));
  x.copy_from((mode == Eigen::UnitLower ? unit_lower : lower)({{"a", triangle}, {"x", x}}));
}

}  // namespace

template <typename T>
void Blocks<T>::exchange_rows(Block<T> a, std::span<const int> partners) {
  for_each_column(a.cols(), 8 * std::ssize(partners), [&](Index column) {
    for (Index row = 0; row < std::ssize(partners); ++row)
      std::swap(a(row, column), a(partners[row], column));
  });
}

template <typename T>
void Blocks<T>::solve(Eigen::UpLoType mode, Block<T> triangle, Block<T> x) {
  const Index size = triangle.rows();
  if (size <= kTiny && x.cols() <= kTiny) return solve_tiny(mode, triangle, x);
  if (size <= 4 * kLeaf && size * x.size() >= kLeastProduct)
    return substitute(mode, tensor_of(triangle), tensor_of(x));
  if (size * x.size() < kLeastProduct) {
    if (mode == Eigen::Upper)
      return triangle.template triangularView<Eigen::Upper>().solveInPlace(x);
    if (mode == Eigen::Lower)
      return triangle.template triangularView<Eigen::Lower>().solveInPlace(x);
    return triangle.template triangularView<Eigen::UnitLower>().solveInPlace(x);
  }
  std::pair<Index, Index> early(0, half_of(size));
  std::pair<Index, Index> late(early.second, size - early.second);
  if (mode == Eigen::Upper) std::swap(early, late);
  const auto part = [&](auto rows, auto columns) {
    return triangle.block(rows.first, columns.first, rows.second, columns.second);
  };
  const auto rows = [&](auto own) { return x.middleRows(own.first, own.second); };
  solve(mode, part(early, early), rows(early));
  subtract_product(rows(late), part(late, early), rows(early));
  solve(mode, part(late, late), rows(late));
}

template <typename T>
void Blocks<T>::factor_lu(Block<T> a, std::span<int> partners) {
  const Index size = std::ssize(partners);
  // Eigen leaves the columns beyond the square as they are.
  if (const Index beyond = a.cols() - size; beyond > 0) {
    factor_lu(a.leftCols(size), partners);
    exchange_rows(a.rightCols(beyond), partners);
    return solve(Eigen::UnitLower, a.leftCols(size), a.rightCols(beyond));
  }
  if (a.rows() <= kTiny) return factor_tiny(a, partners);
  if (size <= kLeaf || size * a.size() < 4 * kLeastProduct) {
    int exchanges = 0;
    // PartialPivLU is this, but only for square matrices.
    Eigen::internal::partial_lu_impl<T, Eigen::ColMajor, int>::blocked_lu(
        a.rows(), a.cols(), a.data(), a.outerStride(), partners.data(), exchanges);
    return;
  }
  const Index half = half_of(size);
  const Index below = a.rows() - half;
  const Index beside = a.cols() - half;
  factor_lu(a.leftCols(half), partners.first(half));
  exchange_rows(a.rightCols(beside), partners.first(half));
  solve(Eigen::UnitLower, a.topLeftCorner(half, half), a.topRightCorner(half, beside));
  subtract_product(a.bottomRightCorner(below, beside), a.bottomLeftCorner(below, half),
                   a.topRightCorner(half, beside));
  factor_lu(a.bottomRightCorner(below, beside), partners.subspan(half));
  exchange_rows(a.bottomLeftCorner(below, half), partners.subspan(half));
  for (int& partner : partners.subspan(half)) partner += static_cast<int>(half);
}

template <typename T>
bool Blocks<T>::factor_cholesky(Block<T> a) {
  if (a.rows() * a.size() < 8 * kLeastProduct)
    return Eigen::internal::llt_inplace<T, Eigen::Lower>::blocked(a) < 0;
  const Index half = half_of(a.rows());
  const Index rest = a.rows() - half;
  if (!factor_cholesky(a.topLeftCorner(half, half))) return false;
  assign(a.topRightCorner(half, rest), a.bottomLeftCorner(rest, half).adjoint());
  solve(Eigen::Lower, a.topLeftCorner(half, half), a.topRightCorner(half, rest));
  assign(a.bottomLeftCorner(rest, half), a.topRightCorner(half, rest).adjoint());
  subtract_below<T>(a.bottomRightCorner(rest, rest), a.bottomLeftCorner(rest, half),
                    a.topRightCorner(half, rest));
  return factor_cholesky(a.bottomRightCorner(rest, rest));
}

template struct Blocks<double>;
template struct Blocks<std::complex<double>>;

}  // namespace ricci::linalg
