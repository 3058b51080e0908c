#include "linalg/blocks.hpp"

#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <Eigen/QR>
#include <algorithm>
#include <utility>
#include <vector>

#include "api/op_formula.hpp"

/// LAPACK's measure of a pivot, so that the factors are those of NumPy and PyTorch.
template <>
struct Eigen::internal::scalar_score_coeff_op<std::complex<double>> {
  using result_type = double;
  double operator()(const std::complex<double>& z) const { return Eigen::numext::norm1(z); }
};

namespace ricci::linalg {
namespace {

using Eigen::Index;

constexpr Index kLeaf = 16;
/// Eigen is through with fewer multiply-adds before a formula would have started.
constexpr Index kLeastProduct = 1 << 16;

/// At a whole number of leaves, so that few shapes need a plan.
Index half_of(Index size) { return (size / kLeaf + 1) / 2 * kLeaf; }

template <typename T>
Tensor transposed_view(Eigen::Ref<Dense<T>> block) {
  return borrow(block.data(), Eigen::NumTraits<T>::IsComplex ? DType::C128 : DType::F64,
                {block.cols(), block.rows()}, {.strides = Shape{block.outerStride(), 1}});
}

template <typename T>
void subtract_product(Eigen::Ref<Dense<T>> c, Eigen::Ref<Dense<T>> a, Eigen::Ref<Dense<T>> b) {
  static constinit OpFormula formula("linalg", "c[j, i] -= a[k, i] * b[j, k]");
  if (c.size() * a.cols() < kLeastProduct || c.cols() < 4) {
    c.noalias() -= a * b;
    return;
  }
  formula({{"c", transposed_view(c)}, {"a", transposed_view(a)}, {"b", transposed_view(b)}});
}

template <typename T>
void exchange_rows(Eigen::Ref<Dense<T>> a, std::span<const int> partners) {
  for (Index column = 0; column < a.cols(); ++column) {
    for (Index row = 0; row < std::ssize(partners); ++row)
      std::swap(a(row, column), a(partners[row], column));
  }
}

/// Multiplies `x` by 1 - v t v', which is several reflections at once.
template <typename T>
void reflect(Dense<T>& v, Dense<T> t, Eigen::Ref<Dense<T>> x) {
  Dense<T> turned = v.adjoint();
  Dense<T> along = Dense<T>::Zero(v.cols(), x.cols());
  subtract_product<T>(along, turned, x);
  Dense<T> weights = Dense<T>::Zero(v.cols(), x.cols());
  subtract_product<T>(weights, t, along);
  subtract_product<T>(x, v, weights);
}

}  // namespace

template <typename T>
void Blocks<T>::solve(Eigen::UpLoType mode, Block triangle, Block x) {
  const Index size = triangle.rows();
  if (size <= kLeaf || size * x.size() < 4 * kLeastProduct) {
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
  subtract_product<T>(rows(late), part(late, early), rows(early));
  solve(mode, part(late, late), rows(late));
}

template <typename T>
void Blocks<T>::factor_lu(Block a, std::span<int> partners) {
  const Index size = std::ssize(partners);
  // Eigen leaves the columns beyond the square as they are.
  if (const Index beyond = a.cols() - size; beyond > 0) {
    factor_lu(a.leftCols(size), partners);
    exchange_rows<T>(a.rightCols(beyond), partners);
    return solve(Eigen::UnitLower, a.leftCols(size), a.rightCols(beyond));
  }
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
  exchange_rows<T>(a.rightCols(beside), partners.first(half));
  solve(Eigen::UnitLower, a.topLeftCorner(half, half), a.topRightCorner(half, beside));
  subtract_product<T>(a.bottomRightCorner(below, beside), a.bottomLeftCorner(below, half),
                      a.topRightCorner(half, beside));
  factor_lu(a.bottomRightCorner(below, beside), partners.subspan(half));
  exchange_rows<T>(a.bottomLeftCorner(below, half), partners.subspan(half));
  for (int& partner : partners.subspan(half)) partner += static_cast<int>(half);
}

template <typename T>
bool Blocks<T>::factor_cholesky(Block a) {
  if (a.rows() * a.size() < 8 * kLeastProduct)
    return Eigen::internal::llt_inplace<T, Eigen::Lower>::blocked(a) < 0;
  const Index half = half_of(a.rows());
  const Index rest = a.rows() - half;
  if (!factor_cholesky(a.topLeftCorner(half, half))) return false;
  a.topRightCorner(half, rest) = a.bottomLeftCorner(rest, half).adjoint();
  solve(Eigen::Lower, a.topLeftCorner(half, half), a.topRightCorner(half, rest));
  a.bottomLeftCorner(rest, half) = a.topRightCorner(half, rest).adjoint();
  subtract_product<T>(a.bottomRightCorner(rest, rest), a.bottomLeftCorner(rest, half),
                      a.topRightCorner(half, rest));
  return factor_cholesky(a.bottomRightCorner(rest, rest));
}

template <typename T>
void Blocks<T>::factor_qr(Block a, Block q) {
  constexpr Index kPanel = 2 * kLeaf;
  const Index size = std::min(a.rows(), a.cols());
  std::vector<std::pair<Dense<T>, Dense<T>>> panels;
  for (Index first = 0; first < size; first += kPanel) {
    const Index width = std::min(kPanel, size - first);
    Block panel = a.block(first, first, a.rows() - first, width);
    Eigen::VectorX<T> weights(width);
    Eigen::internal::householder_qr_inplace_unblocked(panel, weights);
    Dense<T> v = panel.template triangularView<Eigen::UnitLower>();
    Dense<T> t = Dense<T>::Zero(width, width);
    Eigen::internal::make_block_householder_triangular_factor(t, v, weights.conjugate());
    reflect<T>(v, t.adjoint(), a.bottomRightCorner(a.rows() - first, a.cols() - first - width));
    panels.emplace_back(std::move(v), std::move(t));
  }
  for (; !panels.empty(); panels.pop_back()) {
    auto& [v, t] = panels.back();
    reflect<T>(v, std::move(t), q.bottomRightCorner(v.rows(), q.cols() - (a.rows() - v.rows())));
  }
}

template struct Blocks<double>;
template struct Blocks<std::complex<double>>;

}  // namespace ricci::linalg
