#include "ricci/scans.hpp"

#include <fmt/format.h>

#include "api/op_formula.hpp"
#include "ops/row_axis.hpp"

namespace ricci {
namespace {

Tensor converted(const Tensor& x, std::optional<DType> dtype) {
  return dtype && *dtype != x.dtype() ? x.astype(*dtype) : x;
}

/// In `text`, `at` stands for the subscripts of an element, `before` for those of the last one, and
/// `term` for the element of x, widened if it is no float.
Tensor scan_along(std::string_view op, std::string_view text, const Tensor& x, int axis) {
  const ops::RowAxis row(op, x, axis);
  const std::string at = ops::access("", row.subscripts("t"));
  const std::string filled =
      fmt::format(fmt::runtime(text), fmt::arg("at", at),
                  fmt::arg("before", ops::access("", row.subscripts("pad(t-1)"))),
                  fmt::arg("term", is_inexact(x.dtype()) ? "x" + at : "i64(x" + at + ")"));
  return row.restore(run_op(op, filled, {{"x", row.tensor}}));
}

/// The sums are taken relative to a whole number near the greatest value so far. That seldom
/// changes, so nearly all their factors are exactly 1.
constexpr std::string_view kLogCumSumExp = R"(
  top{at} := max(top{before}, stop_gradient(x{at})) pad=-inf
  level{at} := where(isfinite(top{at}), ceil(top{at}), 0)
  s{at} := times(s{before}, exp(min(level{before} - level{at}, 0))) + exp(x{at} - level{at})
  y{at} := where(isinf(top{at}), top{at}, top{at} + log(s{at} / exp(top{at} - level{at}))))";

}  // namespace

Tensor cumsum(const Tensor& x, int axis, std::optional<DType> dtype) {
  constexpr std::string_view kText = "y{at} := y{before} + {term} pad=-0.0";
  return converted(scan_along("cumsum", kText, converted(x, dtype), axis), dtype);
}

Tensor cumprod(const Tensor& x, int axis, std::optional<DType> dtype) {
  constexpr std::string_view kText = "y{at} := y{before} * {term} pad=1";
  return converted(scan_along("cumprod", kText, converted(x, dtype), axis), dtype);
}

Tensor logcumsumexp(const Tensor& x, int axis) {
  const Tensor floats = is_inexact(x.dtype()) ? x : x.astype(DType::F32);
  return scan_along("logcumsumexp", kLogCumSumExp, floats, axis);
}

}  // namespace ricci
