#include "linalg/secular.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <ranges>
#include <vector>

#include "linalg/block_work.hpp"

namespace ricci::linalg {
namespace {

using Eigen::ArrayXd;
using Eigen::VectorXd;

constexpr double kPrecision = std::numeric_limits<double>::epsilon();
/// The matrix is scaled to about 1.
constexpr double kNegligible = 2 * kPrecision;

/// 1 + Σ z² / (pole - x) = 0. The poles are the ascending `d`, or else its squares, and a root lies
/// after each.
struct Equation {
  ArrayXd d;
  ArrayXd z;
  bool has_squares;

  /// The poles less one of them, to full relative precision.
  auto gaps_from(Index origin) const {
    const double squared = has_squares ? 1 : 0;
    return (d - d[origin]) * (squared * (d + d[origin]) + (1 - squared));
  }

  /// Gives the root after pole `k`, or else its square root, and its distances from the poles. Each
  /// step solves the equation with the poles on either side merged into the nearest.
  double root(Index k, Eigen::Ref<ArrayXd> gaps) const {
    const Index later = d.size() - k - 1;
    const double width = later > 0 ? gaps_from(k)[k + 1] : 2 * z.square().sum();
    Index origin = k;
    gaps = gaps_from(origin);
    double x = width / 2;
    double low = 0;
    double high = width;
    for (bool is_first = true;; is_first = false) {
      const auto [before, slope_before] = sums(0, k + 1, gaps, x);
      const auto [after, slope_after] = sums(k + 1, later, gaps, x);
      const double value = 1 + before + after;
      if (std::abs(value) <= kNegligible * (1 - before + after)) break;
      (value < 0 ? low : high) = x;
      // Only the distance from the nearer pole can be held exactly enough.
      if (is_first && value < 0 && later > 0) {
        gaps = gaps_from(++origin);
        low = x = -x;
        high = 0;
      }
      const double first = origin == k ? 0 : -width;
      const double second = first + width;
      const double s = (first - x) * (first - x) * slope_before;
      const double t = (second - x) * (second - x) * slope_after;
      const double c = value - (first - x) * slope_before - (second - x) * slope_after;
      const double b = c * (first + second) + s + t;
      const double spread = std::sqrt((c * width - s + t) * (c * width - s + t) + 4 * s * t);
      double next = b > 0 ? 2 * (s * second + t * first) / (b + spread) : (b - spread) / (2 * c);
      if (std::abs(next - x) <= kNegligible * std::abs(x)) break;
      if (!(low < next && next < high)) next = (low + high) / 2;
      if (!(low < next && next < high)) break;
      x = next;
    }
    gaps -= x;
    return has_squares ? std::sqrt(d[origin] * d[origin] + x) : d[origin] + x;
  }

  /// Some of the terms at `x`, and their slope.
  std::pair<double, double> sums(Index first, Index count, const Eigen::Ref<ArrayXd>& gaps,
                                 double x) const {
    using Lanes = Eigen::Array4d;
    Lanes terms = Lanes::Zero();
    Lanes slopes = Lanes::Zero();
    Index n = first;
    for (; n + 4 <= first + count; n += 4) {
      const Lanes ratios = z.segment<4>(n) / (gaps.segment<4>(n) - x);
      terms += z.segment<4>(n) * ratios;
      slopes += ratios.square();
    }
    std::pair both(terms.sum(), slopes.sum());
    for (; n < first + count; ++n) {
      const double ratio = z[n] / (gaps[n] - x);
      both = {both.first + z[n] * ratio, both.second + ratio * ratio};
    }
    return both;
  }

  /// The `z` for which the computed roots are exact. With it, the vectors are orthogonal.
  ArrayXd fitted(const Work<double>& distances) const {
    ArrayXd squares = distances.diagonal();
    for (Index k = 0; k < d.size(); ++k) {
      const double own = squares[k];
      squares *= distances.col(k).array() / gaps_from(k);
      squares[k] = own;
    }
    return squares.abs().sqrt() * z.sign();
  }
};

/// Sets aside the positions that are solved already, where `z` is or can be turned to 0.
struct Deflation {
  struct Rotation {
    Index kept;
    Index dropped;
    double cosine;
    double sine;
  };

  /// By ascending `d`.
  std::vector<Index> kept;
  std::vector<Rotation> rotations;

  Deflation(const VectorXd& d, VectorXd& z, Index row) : kept(d.size()) {
    std::iota(kept.begin(), kept.end(), 0);
    std::ranges::sort(kept, {}, [&](Index n) { return std::tuple(d[n], n != row, n); });
    Index count = 0;
    for (const Index n : kept) {
      if (n != row && std::abs(z[n]) <= kNegligible) continue;
      if (count == 0 || d[n] - d[kept[count - 1]] > kNegligible) {
        kept[count++] = n;
        continue;
      }
      const Index last = kept[count - 1];
      const double length = std::hypot(z[last], z[n]);
      rotations.push_back({last, n, z[last] / length, z[n] / length});
      z[last] = length;
    }
    kept.resize(count);
  }

  /// Spreads the vectors of the kept positions over all, and undoes the rotations but for those
  /// into `spared`.
  template <typename VectorOf>
  void expand(Work<double>& vectors, Index spared, const VectorOf& vector_of) const {
    for_each_column(vectors.cols(), 8 * vectors.rows(), [&](Index n) {
      auto column = vectors.col(n);
      column.setZero();
      column[n] = 1;
      if (const auto k = std::ranges::find(kept, n) - kept.begin(); k < std::ssize(kept)) {
        const auto vector = vector_of(k);
        for (Index m = 0; m < vector.size(); ++m) column[kept[m]] = vector[m];
        if (spared >= 0) column[spared] = -1;
        column *= 1 / column.norm();
      }
      for (const auto [first, second, cosine, sine] : rotations | std::views::reverse) {
        if (first == spared) continue;
        std::tie(column[first], column[second]) =
            std::pair(cosine * column[first] - sine * column[second],
                      sine * column[first] + cosine * column[second]);
      }
    });
  }
};

/// `row` is -1 for eigenvalues.
Spectrum solve(VectorXd d, VectorXd z, Index row, bool needs_left) {
  const bool has_squares = row >= 0;
  const Index size = d.size();
  const double largest = d.lpNorm<Eigen::Infinity>();
  constexpr double kLeastUnit = 0x1p-500;
  const double unit_of_z = unit_of(std::max(
      {has_squares ? largest : std::sqrt(largest), z.lpNorm<Eigen::Infinity>(), kLeastUnit}));
  const double unit = has_squares ? unit_of_z : unit_of_z * unit_of_z;
  d /= unit;
  z /= unit_of_z;
  const Deflation deflation(d, z, row);
  const bool is_singular = has_squares && std::abs(z[row]) <= kNegligible;
  if (is_singular) z[row] = kNegligible;

  const Index count = std::ssize(deflation.kept);
  const auto kept = Eigen::Map<const Eigen::VectorX<Index>>(deflation.kept.data(), count);
  const Equation equation = {d(kept), z(kept), has_squares};
  Work<double> distances(count, count);
  for_each_column(count, 32 * count,
                  [&](Index k) { d[kept[k]] = equation.root(k, distances.col(k).array()); });
  if (is_singular) d[row] = 0;

  const ArrayXd fitted = equation.fitted(distances);
  for_each_column(count, 4 * count,
                  [&](Index k) { distances.col(k) = fitted / distances.col(k).array(); });
  Spectrum spectrum = {d * unit, {size, size}, {size, needs_left ? size : 0}};
  deflation.expand(spectrum.right, -1, [&](Index k) { return distances.col(k); });
  deflation.expand(spectrum.left, row,
                   [&](Index k) { return equation.d * distances.col(k).array(); });
  return spectrum;
}

}  // namespace

Spectrum with_outer_product(VectorXd d, VectorXd z) {
  return solve(std::move(d), std::move(z), -1, false);
}

Spectrum with_row(VectorXd d, VectorXd z, Index row, bool needs_left) {
  return solve(std::move(d), std::move(z), row, needs_left);
}

}  // namespace ricci::linalg
