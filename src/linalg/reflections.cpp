#include "linalg/reflections.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/block_work.hpp"

namespace ricci::linalg {
namespace {

/// So many reflections act at once, by products.
constexpr Index kPanel = 32;
constexpr Index kNarrowPanel = 4;

Index panel_for(Index count, Index elements) {
  if (count <= kNarrowPanel || count * elements < 4 * kLeastProduct) return 1;
  return std::min(kPanel, count);
}

/// Multiplies `x` by the product of some reflections, which is 1 - v t v', or by its adjoint.
template <typename T>
void reflect(Block<T> v, const T* weights, Block<T> x, bool is_adjoint) {
  const Index count = v.cols();
  if (count == 1) {
    const T weight = is_adjoint ? Eigen::numext::conj(*weights) : *weights;
    for (auto column : x.colwise()) column -= weight * v.col(0).dot(column) * v.col(0);
    return;
  }
  if (x.size() == 0) return;
  Work<T> t(count, count);
  assign_product(t, v.adjoint(), v);
  for (Index k = 0; k < count; ++k) {
    t.col(k).head(k) = t.topLeftCorner(k, k) * t.col(k).head(k) * -weights[k];
    t.col(k).tail(count - k).setZero();
    t(k, k) = weights[k];
  }
  if (is_adjoint) t.adjointInPlace();
  Work<T> along(count, x.cols());
  Work<T> scaled(count, x.cols());
  assign_product(along, v.adjoint(), x);
  assign_product(scaled, t, along);
  subtract_product(x, v, scaled);
}

template <typename T>
double make_reflection(Eigen::Ref<Eigen::VectorX<T>> x, T& weight) {
  constexpr double kTiny = 0x1p-900;
  const T first = x[0];
  auto rest = x.tail(x.size() - 1);
  const double squares = rest.squaredNorm() + std::imag(first) * std::imag(first);
  if (squares < kTiny || squares + std::norm(first) > 1 / kTiny) {
    const double largest = x.template lpNorm<Eigen::Infinity>();
    if (const double unit = unit_of(largest); unit != 1 && largest > 0 && std::isfinite(largest)) {
      x *= 1 / unit;
      return make_reflection<T>(x, weight) * unit;
    }
  }
  x[0] = 1;
  if (squares < kTiny) {
    weight = 0;
    return std::real(first);
  }
  const double length = std::sqrt(std::real(first) * std::real(first) + squares);
  const double multiple = std::real(first) < 0 ? length : -length;
  rest *= T(1) / (first - multiple);
  weight = (multiple - first) / multiple;
  return multiple;
}

template <typename T>
void factor_panels(Block<T> a, T* weights, Block<T> r) {
  const Index count = std::min(r.rows(), r.cols());
  Index step = panel_for(count, a.size());
  if (step == count) step -= count / 2;
  for (Index first = 0; first < count; first += step) {
    const Index width = std::min(step, count - first);
    Block<T> panel = a.block(first, first, a.rows() - first, width);
    Block<T> rest = a.bottomRightCorner(panel.rows(), a.cols() - first - width);
    if (width == 1) {
      r(first, first) = make_reflection<T>(panel.col(0), weights[first]);
    } else {
      factor_panels<T>(panel, weights + first, r.block(first, first, width, width));
    }
    reflect<T>(panel, weights + first, rest, true);
    r.block(first, first + width, width, rest.cols()) = rest.topRows(width);
    rest.topRows(width).setZero();
  }
}

}  // namespace

template <typename T>
double Reflections<T>::choose(Index k, Eigen::Ref<Eigen::VectorX<T>> x) {
  const Index length = vectors.rows() - k;
  x.head(x.size() - length).setZero();
  const double multiple = make_reflection<T>(x.tail(length), weights[k]);
  vectors.col(k).head(k).setZero();
  vectors.col(k).tail(length) = x.tail(length);
  return multiple;
}

template <typename T>
void Reflections<T>::factor(Block<T> r) {
  r.setZero();
  factor_panels<T>(vectors, weights.data(), r);
}

template <typename T>
void Reflections<T>::apply(Block<T> x, bool is_identity) const {
  const Index count = weights.size();
  const Index step = panel_for(count, x.size());
  Block<T> all = vectors;
  for (Index first = (count + step - 1) / step * step - step; first >= 0; first -= step) {
    const Index rows = all.rows() - first;
    reflect<T>(all.block(first, first, rows, std::min(step, count - first)), &weights[first],
               x.bottomRightCorner(rows, x.cols() - (is_identity ? first : 0)), false);
  }
}

template struct Reflections<double>;
template struct Reflections<std::complex<double>>;

}  // namespace ricci::linalg
