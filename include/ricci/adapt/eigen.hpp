// Makes Eigen's dense types arguments, and a tensor an `Eigen::Map`. It needs Eigen 3.4 or later.
#pragma once

#include <Eigen/Core>
#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

#include "ricci/adapt/elements.hpp"
#include "ricci/tensor.hpp"

namespace ricci {
namespace detail {

template <typename Scalar>
concept EigenScalar = std::is_arithmetic_v<Scalar> || std::same_as<Scalar, Eigen::half> ||
                      std::same_as<Scalar, Eigen::bfloat16>;

template <EigenScalar Scalar>
constexpr DType eigen_dtype() {
  if constexpr (std::is_arithmetic_v<Scalar>) {
    return dtype_of<Scalar>();
  } else {
    return std::same_as<Scalar, Eigen::half> ? DType::F16 : DType::BF16;
  }
}

/// Deduces the base: a `VectorBlock`, for one, is no `DenseBase` of itself.
template <typename Derived>
void as_dense_base(const Eigen::DenseBase<Derived>&);

template <typename Dense>
Tensor borrow_eigen(Dense& dense, BorrowOptions options) {
  using Scalar = typename Dense::Scalar;
  Shape shape = {dense.rows(), dense.cols()};
  options.strides = {dense.rowStride(), dense.colStride()};
  if constexpr (Dense::IsVectorAtCompileTime) {
    shape = {dense.size()};
    options.strides = Shape{dense.innerStride()};
  }
  options.read_only = std::is_const_v<Dense> || (Dense::Flags & Eigen::LvalueBit) == 0;
  // An empty diagonal cannot be asked for its address.
  const Scalar* data = dense.size() > 0 ? dense.data() : nullptr;
  return borrow(const_cast<Scalar*>(data), eigen_dtype<Scalar>(), shape, std::move(options));
}

}  // namespace detail

template <typename Dense>
concept EigenDense = requires(const Dense& dense) { detail::as_dense_base(dense); } &&
                     detail::EigenScalar<typename Dense::Scalar>;

/// What is a vector at compile time has rank 1, and anything else rank 2.
template <EigenDense Dense>
struct ArrayTraits<Dense> {
  template <typename MaybeConst>
  static Tensor borrow(MaybeConst& dense) {
    if constexpr ((Dense::Flags & Eigen::DirectAccessBit) != 0) {
      return detail::borrow_eigen(dense.derived(), {});
    } else {
      const auto copy = std::make_shared<const typename Dense::PlainObject>(dense.derived());
      return detail::borrow_eigen(*copy, {.release = [copy] {}});
    }
  }
};

template <typename Plain>
using EigenMap = Eigen::Map<Plain, Eigen::Unaligned, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;

/// The elements as a map of a `Matrix` or an `Array`, which may be const. The tensor must outlive
/// the map.
template <EigenDense Plain>
EigenMap<Plain> as_eigen(const Tensor& tensor) {
  using Scalar = typename Plain::Scalar;
  using Element = std::conditional_t<std::is_const_v<Plain>, const Scalar, Scalar>;
  constexpr int kRank = Plain::IsVectorAtCompileTime ? 1 : 2;
  Element* data = detail::elements_as<Element>("as_eigen", tensor, detail::eigen_dtype<Scalar>());
  detail::require_rank("as_eigen", tensor, kRank);

  // By rows and columns. A row vector's one axis is its columns.
  constexpr int kFirst = kRank == 1 && Plain::RowsAtCompileTime == 1 ? 1 : 0;
  constexpr Eigen::Index kFixed[] = {Plain::RowsAtCompileTime, Plain::ColsAtCompileTime};
  constexpr Eigen::Index kMost[] = {Plain::MaxRowsAtCompileTime, Plain::MaxColsAtCompileTime};
  Eigen::Index sizes[] = {1, 1};
  Eigen::Index strides[] = {1, 1};
  for (int axis = 0; axis < kRank; ++axis) {
    const int n = kFirst + axis;
    sizes[n] = tensor.size(axis);
    if (kFixed[n] != Eigen::Dynamic || (kMost[n] != Eigen::Dynamic && sizes[n] > kMost[n])) {
      detail::require_size("as_eigen", tensor, axis, kMost[n]);
    }
    if (detail::is_stepped(tensor, axis)) strides[n] = tensor.strides()[axis];
    // `Eigen::Ref` would take 0 to mean the default stride.
    if (strides[n] == 0) {
      detail::refuse_view("as_eigen", tensor, "Eigen takes no stride of 0\n  use contiguous()");
    }
  }
  constexpr int kOuter = Plain::IsRowMajor ? 0 : 1;
  return {data, sizes[0], sizes[1], {strides[kOuter], strides[1 - kOuter]}};
}

template <EigenDense Plain>
void as_eigen(const Tensor&& temporary) = delete;

}  // namespace ricci
