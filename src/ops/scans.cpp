// Each scan's gradient is a sum that runs the other way and is multiplied by a link between every
// two positions. The gradient of that is another such sum, so there are gradients of every order.
#include "ricci/scans.hpp"

#include <array>
#include <string>

#include "api/grad/trace.hpp"
#include "api/op_formula.hpp"
#include "api/rows.hpp"
#include "core/check.hpp"
#include "ops/row_axis.hpp"
#include "ops/subscripts.hpp"
#include "ricci/elementwise.hpp"

namespace ricci {
namespace {

Tensor without_first(const Tensor& x, int axis) { return x.slice(axis, {.start = 1}); }
Tensor without_last(const Tensor& x, int axis) { return x.slice(axis, {.stop = -1}); }

/// A tensor that a gradient needs, with the name under which a change to it is refused.
struct Kept {
  tape::Saved saved;
  std::string name;

  Kept(const Tensor& tensor, std::string_view role, std::string_view op)
      : saved(tensor), name(fmt::format("the {} of {}", role, op)) {}
  Tensor get() const {
    return saved.get([&] { return name; });
  }
};

Tensor running_sum(const Tensor& x, int axis, bool is_reversed) {
  Tensor y = run_scan(x, {.axis = axis, .is_reversed = is_reversed});
  if (!tape::any_records()) return y;
  const auto transpose = [=](const Tensor& g, int) { return running_sum(g, axis, !is_reversed); };
  tape::record({&x, 1}, y, {"the input of cumsum", transpose});
  return y;
}

Tensor linked_sum(const Tensor& x, const Tensor& links, int axis, bool is_reversed) {
  Tensor y = run_scan(x, {.axis = axis, .is_reversed = is_reversed}, links);
  if (!tape::any_records()) return y;
  const auto transpose = [=, links = Kept(links, "input", "a scan"),
                          y = Kept(y, "gradient", "a scan")](const Tensor& g, int input) {
    Tensor back = linked_sum(g, links.get(), axis, !is_reversed);
    if (input == 0) return back;
    return without_first(is_reversed ? y.get() : back, axis) *
           without_last(is_reversed ? back : y.get(), axis);
  };
  tape::record(std::array{x, links}, y, {"the input of a scan", transpose});
  return y;
}

/// No division, so factors of 0 are exact. After one, `back` may overflow and must not count.
Tensor cumprod_gradient(const Tensor& x, const Tensor& y, const Tensor& g, int axis) {
  ops::Subscripts at;
  for (int n = 0; n < x.ndim(); ++n) at.push_back(ops::index_name(n));
  ops::Subscripts before = at;
  before[axis] = fmt::format("pad({} - 1)", at[axis]);
  const std::string text =
      fmt::format("{0} := where({1} == 0 && !isfinite({2}), 0, {1} * {2}) pad=1",
                  ops::access("dx", at), ops::access("y", before), ops::access("back", at));
  return run_op("cumprod", text,
                {{"y", y}, {"back", linked_sum(g, without_first(x, axis), axis, true)}});
}

Tensor logcumsumexp_gradient(const Tensor& x, const Tensor& y, const Tensor& g, int axis) {
  static constinit OpFormula link("logcumsumexp",
                                  "link[...] := where(a[...] == -inf, 0, exp(a[...] - b[...]))");
  static constinit OpFormula level("logcumsumexp",
                                   "h[...] := where(mass[...] != 0, g[...] / mass[...], 0)");
  const Tensor links = link({{"a", without_last(y, axis)}, {"b", without_first(y, axis)}});
  const Tensor weights = link({{"a", x}, {"b", y}});
  // The weights of each result add up to 1 but for its rounding, which may be far above 1.
  const Tensor mass = linked_sum(weights, links, axis, false);
  return weights * linked_sum(level({{"g", g}, {"mass", mass}}), links, axis, true);
}

using Gradient = Tensor (*)(const Tensor& x, const Tensor& y, const Tensor& g, int axis);

Tensor nonlinear_scan(std::string_view op, const Tensor& x, int axis, ir::Reducer reducer,
                      Gradient gradient) {
  // The gradient needs more digits of the result than a 16-bit float has.
  if (ir::compute_type(x.dtype()) == DType::F32 && x.dtype() != DType::F32) {
    return nonlinear_scan(op, x.astype(DType::F32), axis, reducer, gradient).astype(x.dtype());
  }
  Tensor y = run_scan(x, {axis, reducer});
  if (!tape::any_records() || !is_float(y.dtype())) return y;
  const auto transpose = [=, x = Kept(x, "input", op), y = Kept(y, "result", op)](const Tensor& g,
                                                                                  int) {
    return g.size() == 0 ? g : gradient(x.get(), y.get(), g, axis);
  };
  const std::string name = fmt::format("the input of {}", op);
  tape::record({&x, 1}, y, {name, transpose});
  return y;
}

Tensor converted(const Tensor& x, std::optional<DType> dtype) {
  return dtype && *dtype != x.dtype() ? x.astype(*dtype) : x;
}

}  // namespace

Tensor cumsum(const Tensor& x, int axis, std::optional<DType> dtype) {
  const ops::RowAxis row("cumsum", converted(x, dtype), axis);
  return converted(row.restore(running_sum(row.tensor, row.axis, false)), dtype);
}

Tensor cumprod(const Tensor& x, int axis, std::optional<DType> dtype) {
  const ops::RowAxis row("cumprod", converted(x, dtype), axis);
  const Tensor y =
      nonlinear_scan("cumprod", row.tensor, row.axis, ir::Reducer::Product, cumprod_gradient);
  return converted(row.restore(y), dtype);
}

Tensor logcumsumexp(const Tensor& x, int axis) {
  const ops::RowAxis row("logcumsumexp", is_float(x.dtype()) ? x : x.astype(DType::F32), axis);
  return row.restore(nonlinear_scan("logcumsumexp", row.tensor, row.axis, ir::Reducer::LogSumExp,
                                    logcumsumexp_gradient));
}

}  // namespace ricci
