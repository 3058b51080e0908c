#include <string>

#include "api/op_formula.hpp"
#include "api/rows.hpp"
#include "core/check.hpp"
#include "ops/row_axis.hpp"
#include "ops/subscripts.hpp"
#include "ricci/scans.hpp"

namespace ricci {
namespace {

/// The values are a gather, which gives them their gradient and keeps the bits of each.
Sorted first_in_order(std::string_view op, const ops::RowAxis& row, bool descending,
                      std::int64_t count) {
  const Tensor& x = row.tensor;
  const Tensor order = run_sort(x, row.axis, descending, count);
  if (order.size() == 0) {
    return {x.slice(row.axis, {.stop = count}).copy().with_origin(order.origin()), order};
  }
  ops::Subscripts at;
  for (int axis = 0; axis < x.ndim(); ++axis) at.push_back(ops::index_name(axis));
  ops::Subscripts from = at;
  // The positions are all valid, and `clamp` spares the pass that would check them.
  from[row.axis] = fmt::format("clamp({})", ops::access("order", at));
  const std::string text = fmt::format("{} := {}", ops::access("y", at), ops::access("x", from));
  return {row.restore(run_op(op, text, {{"x", x}, {"order", order}})), row.restore(order)};
}

}  // namespace

Sorted sort(const Tensor& x, int axis, bool descending, bool /*stable*/) {
  const ops::RowAxis row("sort", x, axis);
  return first_in_order("sort", row, descending, row.tensor.size(row.axis));
}

Tensor argsort(const Tensor& x, int axis, bool descending, bool /*stable*/) {
  const ops::RowAxis row("argsort", x, axis);
  return row.restore(run_sort(row.tensor, row.axis, descending, row.tensor.size(row.axis)));
}

Sorted topk(const Tensor& x, std::int64_t k, int axis, bool largest, bool /*sorted*/) {
  const ops::RowAxis row("topk", x, axis);
  const std::int64_t length = row.tensor.size(row.axis);
  if (k < 0 || k > length) {
    fail("topk: k is {}, but axis {} of shape {} has {} element{}\n  choose a k from 0 to {}", k,
         row.axis, format_dims(x.shape()), length, length == 1 ? "" : "s", length);
  }
  return first_in_order("topk", row, largest, k);
}

}  // namespace ricci
