// Eigen's views of the matrices that the kernels work in. All are column-major.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <optional>

#include "api/transfer.hpp"
#include "linalg/kernels.hpp"
#include "ricci/tensor.hpp"

namespace ricci::linalg {

using Eigen::Index;

template <typename T>
using Dense = Eigen::MatrixX<T>;
template <typename T>
using Block = Eigen::Ref<Dense<T>>;
template <typename T>
using Mapped = Eigen::Map<Dense<T>, Eigen::Unaligned, Eigen::OuterStride<>>;

template <typename T>
Mapped<T> mapped(const Matrix& matrix) {
  return {static_cast<T*>(matrix.data), matrix.rows, matrix.columns, stride_for(matrix.rows)};
}

/// A power of two near `size`, whose inverse is in range too.
inline double unit_of(double size) { return std::ldexp(1, std::ilogb(std::max(size, 0x1p-1022))); }

/// Much memory comes from the pool, since fresh pages cost more than most steps.
template <typename T>
class Elements {
 public:
  explicit Elements(Index count) : few_(count <= kFew ? count : 0) {
    if (count > kFew) many_ = empty({count}, dtype_of<T>());
  }
  T* first() { return many_ ? reinterpret_cast<T*>(host_address(*many_)) : few_.data(); }

 private:
  static constexpr Index kFew = 1 << 12;
  Eigen::VectorX<T> few_;
  std::optional<Tensor> many_;
};

/// A matrix to work in. Its elements start unset.
template <typename T>
class Work : Elements<T>, public Mapped<T> {
 public:
  Work(Index rows, Index columns)
      : Elements<T>(stride_for(rows) * columns),
        Mapped<T>(mapped<T>({Elements<T>::first(), rows, columns})) {}
  Work(Work&&) noexcept = default;
};

}  // namespace ricci::linalg
