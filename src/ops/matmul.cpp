#include "api/op_formula.hpp"
#include "core/axes.hpp"
#include "core/check.hpp"
#include "ops/batches.hpp"
#include "ricci/ops.hpp"

namespace ricci {
namespace {

[[noreturn]] void refuse(const Tensor& a, const Tensor& b, std::string_view rule) {
  fail("matmul: cannot multiply shapes {} and {}\n  {}", format_dims(a.shape()),
       format_dims(b.shape()), rule);
}

void require_same_inner_size(const Tensor& a, const Tensor& b) {
  if (a.ndim() == 0 || b.ndim() == 0) refuse(a, b, "both need an axis; to scale, use *");
  const int inner = b.ndim() == 1 ? 0 : b.ndim() - 2;
  if (a.size(-1) != b.size(inner)) {
    refuse(a, b,
           fmt::format("the last axis of a has size {}, but axis {} of b has size {}", a.size(-1),
                       inner, b.size(inner)));
  }
}

Tensor multiply_batches(const Tensor& a, const Tensor& b) {
  const std::optional<Shape> batch = broadcast_shape(batch_of(a), batch_of(b));
  if (!batch) refuse(a, b, "the axes before the last two must broadcast");
  static constinit OpFormula formula("matmul", "c[..., i, j] := a[..., i, k] * b[..., k, j]");
  return formula({{"a", with_batch(a, *batch)}, {"b", with_batch(b, *batch)}});
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  static constinit OpFormula by_vector("matmul", "c[...] := a[..., k] * b[k]");
  static constinit OpFormula by_matrix("matmul", "c[..., j] := a[..., k] * b[k, j]");
  static constinit OpFormula of_vector("matmul", "c[..., j] := a[k] * b[..., k, j]");
  static constinit OpFormula of_matrix("matmul", "c[..., i, j] := a[i, k] * b[..., k, j]");

  require_same_inner_size(a, b);
  if (b.ndim() <= 2) return (b.ndim() == 1 ? by_vector : by_matrix)({{"a", a}, {"b", b}});
  if (a.ndim() <= 2) return (a.ndim() == 1 ? of_vector : of_matrix)({{"a", a}, {"b", b}});
  return multiply_batches(a, b);
}

}  // namespace ricci
