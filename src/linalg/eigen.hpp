#pragma once

#include <Eigen/Core>

#include "linalg/kernels.hpp"

namespace ricci::linalg {

template <typename T>
using Dense = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;

template <typename T>
auto mapped(const Matrix& matrix) {
  using RowMajor = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  return Eigen::Map<RowMajor>(static_cast<T*>(matrix.data), matrix.rows, matrix.columns);
}

}  // namespace ricci::linalg
