// Work on blocks, which uses all cores where they are large. Products and copies are then formulas.
// Their operands are blocks, or transposes or adjoints of blocks.
#pragma once

#include "api/op_formula.hpp"
#include "backend/cpu/threads.hpp"
#include "linalg/eigen.hpp"
#include "ricci/ops.hpp"

namespace ricci::linalg {

/// Eigen is through with fewer multiply-adds before a formula would have started.
constexpr Index kLeastProduct = 1 << 16;

/// Each `step` takes about as long as `cost` multiply-adds, and must not throw.
template <typename Step>
void for_each_column(Index count, Index cost, const Step& step) {
  const auto run = [](const void* context, std::int64_t begin, std::int64_t end, int) noexcept {
    for (; begin < end; ++begin) (*static_cast<const Step*>(context))(begin);
  };
  if (count * cost < kLeastProduct) return run(&step, 0, count, 0);
  backend::cpu::run_tasks(count, backend::cpu::thread_count(), run, &step);
}

/// A view, unless it has to be conjugated.
template <typename X>
Tensor tensor_of(const Eigen::MatrixBase<X>& x) {
  using T = typename X::Scalar;
  using Parts = Eigen::internal::blas_traits<X>;
  const auto& block = Parts::extract(x.derived());
  const Tensor view = borrow(const_cast<T*>(block.data()), dtype_of<T>(), {x.rows(), x.cols()},
                             {.strides = Shape{block.rowStride(), block.colStride()}});
  return Parts::NeedToConjugate ? conj(view) : view;
}

void assign(auto&& c, const auto& a) {
  if (4 * a.size() < kLeastProduct) {
    c = a;
  } else {
    tensor_of(c).copy_from(tensor_of(a));
  }
}

void assign_product(auto&& c, const auto& a, const auto& b) {
  static constinit OpFormula formula("linalg", "c[i, j] = a[i, k] * b[k, j]");
  if (c.size() * a.cols() < kLeastProduct) {
    c.noalias() = a * b;
  } else {
    formula({{"c", tensor_of(c)}, {"a", tensor_of(a)}, {"b", tensor_of(b)}});
  }
}

void subtract_product(auto&& c, const auto& a, const auto& b) {
  static constinit OpFormula formula("linalg", "c[i, j] -= a[i, k] * b[k, j]");
  if (c.size() * a.cols() < kLeastProduct) {
    c.noalias() -= a * b;
  } else {
    formula({{"c", tensor_of(c)}, {"a", tensor_of(a)}, {"b", tensor_of(b)}});
  }
}

}  // namespace ricci::linalg
