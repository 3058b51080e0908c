#include <cmath>
#include <limits>

#include "core/axes.hpp"
#include "core/check.hpp"
#include "linalg/host.hpp"
#include "ops/built_formula.hpp"
#include "ops/checks.hpp"
#include "ops/floats.hpp"
#include "ops/scaling.hpp"
#include "ricci/arrange.hpp"
#include "ricci/linalg.hpp"
#include "ricci/ops.hpp"

namespace ricci::linalg {
namespace {

/// The statement for the norm of order `p` of some elements, up to the end of its finaliser.
std::string norm_text(std::string_view target, std::string_view element, double p, DType dtype) {
  const auto filled = [&](std::string_view text) {
    return fmt::format(fmt::runtime(text), target, element,
                       to_string(working_type(real_type(dtype))));
  };
  if (p == 0) return filled("{0} := {1} != 0 |> {2}(_)");
  if (p == 1) return filled("{0} := abs({1}) |> _");
  if (p == 2) return filled("{0} := abs2({1}) |> sqrt(_)");
  if (std::isinf(p))
    return filled(p > 0 ? "(max) {0} := abs({1}) |> relu(_)" : "(min) {0} := abs({1}) |> _");
  // Neither a power nor a root has a slope at 0.
  return filled(p > 0 ? "{0} := {1} == 0 ? 0 : abs({1}) ^ p |> (_ == 0 ? 0 : _ ^ (1 / p))"
                      : "{0} := {1} == 0 ? inf : abs({1}) ^ p |> (_ == inf ? 0 : _ ^ (1 / p))");
}

/// An element of a tensor, as a float of at least 32 bits.
std::string widened(const Tensor& x, const std::string& element) {
  return cast(is_complex(x.dtype()) ? x.dtype() : working_type(x.dtype()), element);
}

}  // namespace

Tensor vector_norm(const Tensor& x, double ord, const Axes& axes, bool keepdims) {
  constexpr std::string_view op = "vector_norm";
  if (std::isnan(ord)) fail("{}: the order must not be NaN", op);
  const AxisSet reduced = resolve_axes(op, axes, x.shape());
  Subscripts kept;
  Subscripts result;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (!reduced[axis]) kept.push_back(ops::index_name(axis));
    if (!reduced[axis] || keepdims) result.push_back(reduced[axis] ? "_" : kept.back());
  }
  const DType dtype = real_type(ops::inexact_type(x.dtype()));
  std::string element = widened(x, access("x", indices_for(x.ndim())));
  std::string text;
  std::string finish = "_";
  if (ord != 0 && ord != 1 && !std::isinf(ord)) {
    // Powers may leave the range of their type, though the root of their sum does not.
    const std::string unit = access("u", kept);
    text = fmt::format("({}) {} := stop_gradient(abs({})) |> {}; ", ord > 0 ? "max" : "min", unit,
                       element, ops::unit_for("_", "0", dtype));
    element = fmt::format("({} * {})", element, unit);
    finish += " / " + unit;
  }
  text += norm_text(access("y", result), element, ord, dtype) + " |> " + cast(dtype, finish);
  return BuiltFormula(op, text)({{"x", x}, {"p", ord}});
}

Tensor matrix_norm(const Tensor& x, const MatrixNorm& ord, bool keepdims) {
  constexpr std::string_view op = "matrix_norm";
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Tensor a = as_matrices(op, x);
  if (keepdims) return matrix_norm(a, ord).unsqueeze(-1).unsqueeze(-1);
  if (ord == MatrixNorm("fro")) return vector_norm(a, 2, {-2, -1});
  if (ord == MatrixNorm("nuc")) return sum(svdvals(a), -1);
  const double p = std::holds_alternative<double>(ord) ? std::get<double>(ord) : 0;
  if (std::abs(p) != 1 && std::abs(p) != 2 && !std::isinf(p))
    fail(R"({}: the order must be "fro", "nuc", or 1, 2 or infinity with either sign)", op);
  const Tensor sizes = std::abs(p) == 2 ? svdvals(a) : vector_norm(a, 1, std::isinf(p) ? -1 : -2);
  return vector_norm(sizes, std::copysign(kInfinity, p), -1);
}

Tensor cdist(const Tensor& a, const Tensor& b, double p) {
  constexpr std::string_view op = "cdist";
  require_same_device(op, {{"a", a}, {"b", b}});
  const Tensor left = as_matrices(op, a);
  const Tensor right = as_matrices(op, b);
  require_same_size(op, {"a", a, -1}, {"b", b, -1});
  if (!(p >= 0)) fail("{}: p must be at least 0, but is {}", op, p);
  const Shape batch = broadcast_shapes({batch_of(a), batch_of(b)});
  const DType dtype = real_type(promote(left.dtype(), right.dtype()));
  const std::string difference =
      fmt::format("({} - {})", widened(left, "a[..., i, k]"), widened(right, "b[..., j, k]"));
  return BuiltFormula(op,
                      norm_text("y[..., i, j]", difference, p, dtype) + " |> " + cast(dtype, "_"))(
      {{"a", with_batch(left, batch)}, {"b", with_batch(right, batch)}, {"p", p}});
}

}  // namespace ricci::linalg
