// Medians, quantiles and other statistics of order.
#include <algorithm>
#include <limits>

#include "api/grad/trace.hpp"
#include "core/check.hpp"
#include "ops/built_formula.hpp"
#include "ops/checks.hpp"
#include "ops/floats.hpp"
#include "ops/pointwise.hpp"
#include "ops/row_axis.hpp"
#include "ricci/arrange.hpp"
#include "ricci/indexing.hpp"
#include "ricci/math.hpp"
#include "ricci/ops.hpp"
#include "ricci/statistics.hpp"

namespace ricci {
namespace {

using ops::for_each_element;
using ops::RowAxis;

/// The elements at the ranks that `choose` finds from the sorted values. Both keep the axis.
template <typename Choose>
Sorted at_rank(std::string_view op, const Tensor& x, int axis, bool keepdims,
               const Choose& choose) {
  const RowAxis row(op, x, axis);
  if (row.tensor.size(row.axis) == 0)
    fail("{}: shape {} is empty along axis {}, so there is no element to give", op,
         format_dims(x.shape()), axis);
  const Sorted sorted = sort(tape::detached(row.tensor), row.axis);
  const Tensor places = take_along_axis(sorted.indices, choose(sorted.values, row.axis), row.axis);
  const auto shaped = [&](const Tensor& y) {
    return keepdims ? row.restore(y) : y.squeeze(row.axis);
  };
  return {shaped(take_along_axis(row.tensor, places, row.axis)), shaped(places)};
}

Tensor count_numbers(const Tensor& x, int axis) { return sum(!isnan(x), axis, true); }

std::string_view rounding_for(std::string_view method) {
  if (method == "linear") return "at";
  if (method == "lower") return "floor(at)";
  if (method == "higher") return "ceil(at)";
  if (method == "nearest") return "round(at)";
  if (method == "midpoint") return "(floor(at) + ceil(at)) / 2";
  fail(
      "quantile: there is no method '{}'\n  the methods are linear, lower, higher, midpoint and "
      "nearest",
      method);
}

Sorted running_best(std::string_view op, bool is_max, const Tensor& x, int axis) {
  constexpr std::string_view kText = R"(
    best{0} := {2}(best{1}, x{0}) pad={3}inf
    y{0} := max(y{1}, i64(x{0} == best{0} || isnan(x{0}) ? t : 0)))";
  const RowAxis row(op, x, axis);
  const std::string text =
      fmt::format(kText, access("", row.subscripts("t")), access("", row.subscripts("pad(t-1)")),
                  is_max ? "max" : "min", is_max ? "-" : "");
  const Tensor values = tape::detached(row.tensor);
  const Tensor places =
      BuiltFormula(op, text)({{"x", x.dtype() == DType::Bool ? values.astype(DType::U8) : values}});
  return {row.restore(take_along_axis(row.tensor, places, row.axis)), row.restore(places)};
}

}  // namespace

Sorted median(const Tensor& x, int axis, bool keepdims, Nans nans) {
  return at_rank("median", x, axis, keepdims, [&](const Tensor& sorted, int along) {
    return for_each_element(
        "median", nans == Nans::Skip ? "relu(count - 1) // 2" : "count < n ? count : (n - 1) // 2",
        {{"count", count_numbers(sorted, along)}, {"n", sorted.size(along)}});
  });
}

Sorted kthvalue(const Tensor& x, std::int64_t k, int axis, bool keepdims) {
  return at_rank("kthvalue", x, axis, keepdims, [&](const Tensor& sorted, int along) {
    if (k < 1 || k > sorted.size(along))
      fail("kthvalue: k must be from 1 to {}, but is {}", sorted.size(along), k);
    return full(Shape(sorted.ndim(), 1), k - 1, DType::I64, x.device());
  });
}

Sorted mode(const Tensor& x, int axis, bool keepdims) {
  return at_rank("mode", x, axis, keepdims, [](const Tensor& sorted, int along) {
    const Tensor rows = sorted.transpose(along, -1);
    const Tensor ends = searchsorted(rows, rows, true);
    const Tensor commonest = argmax(ends - searchsorted(rows, rows), -1, true);
    return (take_along_axis(ends, commonest) - std::int64_t{1}).transpose(along, -1);
  });
}

Tensor quantile(const Tensor& x, const Tensor& q, const Axes& axes, bool keepdims,
                std::string_view method, Nans nans) {
  constexpr std::string_view op = "quantile";
  const std::string_view rounding = rounding_for(method);
  require_same_device(op, {{"x", x}, {"q", q}});
  require_all(q >= 0.0 && q <= 1.0, "quantile: each q must be from 0 to 1");
  const AxisSet reduced = resolve_axes(op, axes, x.shape());
  std::vector<int> order;
  Shape result = q.shape();
  Shape table = {1, 1};
  for (const bool is_reduced : {false, true}) {
    for (int axis = 0; axis < x.ndim(); ++axis) {
      if (!is_reduced && (keepdims || !reduced[axis]))
        result.push_back(reduced[axis] ? 1 : x.size(axis));
      if (reduced[axis] != is_reduced) continue;
      order.push_back(axis);
      table[is_reduced ? 1 : 0] *= x.size(axis);
    }
  }
  const DType dtype = ops::inexact_type(x.dtype());
  if (table[1] == 0)
    return full(result, std::numeric_limits<double>::quiet_NaN(), dtype, x.device());
  const Tensor sorted = sort_values(x.permute(order).reshape(table)).astype(dtype);
  const Tensor count = count_numbers(sorted, 1);
  // A rank that is a whole number but for the rounding of q counts as that number.
  const Tensor ranks = for_each_element(
      op,
      fmt::format(
          "exact := {}(q) * relu(count - 1); at := exact - stop_gradient(abs(exact - round(exact)) "
          "<= slack * exact ? exact - round(exact) : 0); {}",
          x.device().supports(DType::F64) ? "f64" : "f32", rounding),
      {{"q", flatten(q)},
       {"count", count},
       {"slack", ops::FloatFormat(ops::inexact_type(q.dtype())).precision() / 2}});
  const auto at = [&](const Tensor& rank) {
    return take_along_axis(sorted, rank.astype(DType::I64));
  };
  const Tensor below = at(floor(ranks));
  const Tensor above = at(ceil(ranks));
  const Tensor values =
      for_each_element(op, "count < least ? nan : (isinf(a) || isinf(b) ? a + b : mixed)",
                       {{"a", below},
                        {"b", above},
                        {"mixed", lerp(below, above, frac(ranks).astype(dtype))},
                        {"count", count},
                        {"least", nans == Nans::Skip ? 1 : table[1]}});
  return values.transpose().reshape(result);
}

Sorted cummax(const Tensor& x, int axis) { return running_best("cummax", true, x, axis); }
Sorted cummin(const Tensor& x, int axis) { return running_best("cummin", false, x, axis); }

Tensor differences(const Tensor& x, std::int64_t n, int axis) {
  require_at_least("diff", "n", n, 0);
  axis = resolve_axis("diff", axis, x.shape());
  if (n == 0 || x.size(axis) == 0) return x.copy();
  Tensor y = x;
  for (; n > 0 && y.size(axis) > 0; --n) {
    y = (x.dtype() == DType::Bool ? not_equal : subtract)(y.slice(axis, {.start = 1}),
                                                          y.slice(axis, {.stop = -1}));
  }
  return y;
}

}  // namespace ricci
