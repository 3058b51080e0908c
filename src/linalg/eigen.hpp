#pragma once

#include <Eigen/Core>
#include <algorithm>

#include "linalg/kernels.hpp"

namespace ricci::linalg {

template <typename T>
using Dense = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;

template <typename T>
auto mapped(const Matrix& matrix) {
  using RowMajor = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  return Eigen::Map<RowMajor>(static_cast<T*>(matrix.data), matrix.rows, matrix.columns);
}

/// A column-major copy to work in. Columns a power of two apart would share a few sets of the
/// cache.
template <typename T>
class Columns {
 public:
  Columns(Eigen::Index rows, Eigen::Index columns)
      : padded_(rows % 64 == 0 ? rows + kStrip : rows, columns), rows_(rows) {}

  explicit Columns(const Matrix& source) : Columns(source.rows, source.columns) {
    in_strips(source, [](auto own, auto other) { own = other; });
  }

  Eigen::Ref<Dense<T>> all() { return padded_.topRows(rows_); }

  /// `target` may have fewer rows.
  void store(const Matrix& target) {
    in_strips(target, [](auto own, auto other) { other = own; });
  }

 private:
  static constexpr Eigen::Index kStrip = 8;

  /// A few rows at a time, so that both sides use whole lines of the cache.
  template <typename Copy>
  void in_strips(const Matrix& other, const Copy& copy) {
    for (Eigen::Index row = 0; row < other.rows; row += kStrip) {
      const Eigen::Index count = std::min<Eigen::Index>(kStrip, other.rows - row);
      copy(padded_.middleRows(row, count), mapped<T>(other).middleRows(row, count));
    }
  }

  Dense<T> padded_;
  Eigen::Index rows_;
};

}  // namespace ricci::linalg
