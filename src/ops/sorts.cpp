#include <string>

#include "api/grad/trace.hpp"
#include "api/op_formula.hpp"
#include "core/check.hpp"
#include "ops/row_axis.hpp"
#include "ops/subscripts.hpp"
#include "ricci/scans.hpp"

namespace ricci {
namespace {

Tensor order_of(std::string_view op, const ops::RowAxis& row, bool descending, std::int64_t count) {
  const std::string text =
      fmt::format("({}) {} := {} (r in 0:count)", descending ? "argkmax" : "argkmin",
                  ops::access("order", row.subscripts("r")), ops::access("x", row.subscripts("n")));
  return run_op(op, text, {{"x", tape::detached(row.tensor)}, {"count", count}});
}

/// The values are a gather of their own, so that their gradient need not sort again.
Sorted first_in_order(std::string_view op, const ops::RowAxis& row, bool descending,
                      std::int64_t count) {
  const Tensor& x = row.tensor;
  const Tensor order = order_of(op, row, descending, count);
  if (order.size() == 0) {
    return {x.slice(row.axis, {.stop = count}).copy().with_origin(order.origin()), order};
  }
  const ops::Subscripts at = row.subscripts("r");
  // The positions are all valid, and `clamp` spares the pass that would check them.
  const ops::Subscripts from = row.subscripts(fmt::format("clamp({})", ops::access("order", at)));
  const std::string text = fmt::format("{} := {}", ops::access("y", at), ops::access("x", from));
  return {row.restore(run_op(op, text, {{"x", x}, {"order", order}})), row.restore(order)};
}

}  // namespace

Sorted sort(const Tensor& x, int axis, bool descending, bool /*stable*/) {
  const ops::RowAxis row("sort", x, axis);
  return first_in_order("sort", row, descending, row.tensor.size(row.axis));
}

Tensor sort_values(const Tensor& x, int axis, bool descending) {
  const ops::RowAxis row("sort", x, axis);
  if (is_traced(x) || x.size() == 0) return sort(x, axis, descending).values;
  const std::string text =
      fmt::format("({}) {} := {} (r in 0:count)", descending ? "kmax" : "kmin",
                  ops::access("y", row.subscripts("r")), ops::access("x", row.subscripts("n")));
  return row.restore(
      run_op("sort", text, {{"x", row.tensor}, {"count", row.tensor.size(row.axis)}}));
}

Tensor argsort(const Tensor& x, int axis, bool descending, bool /*stable*/) {
  const ops::RowAxis row("argsort", x, axis);
  return row.restore(order_of("argsort", row, descending, row.tensor.size(row.axis)));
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
