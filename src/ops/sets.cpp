// Searches, distinct values and counts.
#include <algorithm>
#include <bit>
#include <utility>

#include "api/grad/trace.hpp"
#include "api/transfer.hpp"
#include "core/axes.hpp"
#include "core/check.hpp"
#include "ops/built_formula.hpp"
#include "ops/checks.hpp"
#include "ricci/arrange.hpp"
#include "ricci/indexing.hpp"
#include "ricci/ops.hpp"
#include "ricci/statistics.hpp"

namespace ricci {
namespace {

/// A stable sort by each column, from the last.
Tensor order_of_rows(const Tensor& rows) {
  const Tensor columns =
      is_complex(rows.dtype()) ? flatten(stack({real(rows), imag(rows)}, 2), 1) : rows;
  if (columns.size(1) == 1) return argsort(columns.squeeze(1));
  Tensor order = arange(rows.size(0), DType::I64, rows.device());
  for (const Tensor& column : unbind(columns.flip(1), 1))
    order = take(order, argsort(take(column, order)));
  return order;
}

Unique distinct(std::string_view op, const Tensor& x, std::optional<int> axis, bool sorts) {
  require_values(x, "a size that depends on values");
  const Tensor items = axis ? x : flatten(x);
  const int along = resolve_axis(op, axis.value_or(0), items.shape());
  const Tensor rows = flatten(moveaxis(tape::detached(items), {along}, {0}).unsqueeze(-1), 1);
  const std::int64_t count = rows.size(0);
  const std::optional<Tensor> order = sorts ? std::optional(order_of_rows(rows)) : std::nullopt;
  const Tensor sorted = order ? take(rows, *order, 0) : rows;
  const Tensor is_first = ones({count}, DType::Bool, x.device());
  is_first.slice(0, {.start = 1})
      .copy_from(any(sorted.slice(0, {.start = 1}) != sorted.slice(0, {.stop = -1}), 1));
  const Tensor starts = flatten(nonzero(is_first));
  Tensor inverse = cumsum(is_first, 0) - std::int64_t{1};
  if (order) {
    const Tensor ranks = std::exchange(inverse, zeros({count}, DType::I64, x.device()));
    add_at(inverse, {*order}, ranks);
  }
  const Tensor indices = order ? take(*order, starts) : starts;
  return {take(items, indices, along), indices, axis ? inverse : inverse.reshape(x.shape()),
          differences(pad(starts, {{0, 1}}, "constant", count))};
}

}  // namespace

Tensor searchsorted(const Tensor& sorted, const Tensor& values, bool right) {
  constexpr std::string_view op = "searchsorted";
  require_same_device(op, {{"sorted", sorted}, {"values", values}});
  require_rank(op, {"sorted", sorted}, 1, kMaxRank, "(..., length)");
  const bool has_rows = sorted.ndim() > 1;
  if (has_rows &&
      (values.ndim() != sorted.ndim() ||
       !std::equal(sorted.shape().begin(), sorted.shape().end() - 1, values.shape().begin()))) {
    fail("{}: the shapes {} and {} must be equal, apart from their last axes", op,
         format_dims(sorted.shape()), format_dims(values.shape()));
  }
  const std::int64_t length = sorted.size(-1);
  if (length == 0) return zeros(values.shape(), DType::I64, values.device());
  // Each statement settles one bit of the position. Past its end, the row repeats its last element.
  const std::string_view at = has_rows ? "[..., v]" : "[...]";
  const int bits = std::bit_width(static_cast<std::uint64_t>(length));
  std::string text;
  std::string position = "0";
  for (int bit = bits - 1; bit >= 0; --bit) {
    const std::int64_t step = std::int64_t{1} << bit;
    const std::string probe =
        fmt::format("sorted[{}clamp({} + {})]", has_rows ? "..., " : "", position, step - 1);
    const std::string passes =
        fmt::format(fmt::runtime(right ? "{0} <= values{1} || isnan(values{1})"
                                       : "!({0} >= values{1} || isnan({0}))"),
                    probe, at);
    text += fmt::format("p{}{} := i64({} + ({} ? {} : 0)); ", bit, at, position, passes, step);
    position = fmt::format("p{}{}", bit, at);
  }
  return BuiltFormula(op, fmt::format("{}y{} := min({}, length)", text, at, position))(
      {{"sorted", tape::detached(sorted)}, {"values", tape::detached(values)}, {"length", length}});
}

Tensor isin(const Tensor& x, const Tensor& others) {
  require_same_device("isin", {{"x", x}, {"others", others}});
  constexpr std::int64_t kFew = 32;
  const Tensor all = flatten(others);
  if (all.size() <= kFew || is_complex(promote(x.dtype(), all.dtype())))
    return BuiltFormula("isin", "(|) y[...] := x[...] == all[n]")({{"x", x}, {"all", all}});
  const Tensor sorted = sort_values(all);
  return take(sorted, minimum(searchsorted(sorted, x), all.size() - 1)) == x;
}

Unique unique(const Tensor& x, std::optional<int> axis) {
  return distinct("unique", x, axis, true);
}

Unique unique_consecutive(const Tensor& x, std::optional<int> axis) {
  return distinct("unique_consecutive", x, axis, false);
}

Tensor bincount(const Tensor& x, const std::optional<Tensor>& weights, std::int64_t minlength) {
  constexpr std::string_view op = "bincount";
  require_rank(op, {"x", x}, 1, 1, "(length)");
  require_same_device(op, {{"x", x}, {"weights", weights}});
  require_shape(op, {"weights", weights}, x.shape(), "that of x");
  require_at_least(op, "minlength", minlength, 0);
  if (x.size() > 0 && x.dtype() != DType::Bool) require_integer(op, {"x", x});
  require_values(x, "a size that depends on values");
  const Tensor bins = x.astype(DType::I64);
  require_all(bins >= std::int64_t{0}, "bincount: x holds a negative number");
  const auto last = x.size() > 0 ? std::min(max(bins).item<std::int64_t>(), INT64_MAX - 1) : -1;
  const DType dtype = weights && is_inexact(weights->dtype()) ? weights->dtype() : DType::I64;
  Tensor counts = zeros({std::max(last + 1, minlength)}, dtype, x.device());
  add_at(counts, {bins}, weights ? Operand(*weights) : std::int64_t{1});
  return counts;
}

}  // namespace ricci
