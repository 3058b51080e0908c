#include <algorithm>

#include "api/op_formula.hpp"
#include "core/axes.hpp"
#include "core/check.hpp"
#include "ops/built_formula.hpp"
#include "ops/checks.hpp"
#include "ricci/arrange.hpp"
#include "ricci/linalg.hpp"
#include "ricci/ops.hpp"

namespace ricci::linalg {
namespace {

/// Views of one shape, with `axis` last. That alone does not broadcast.
Tensors along_last(std::string_view op, const Tensor& a, const Tensor& b, int axis) {
  const Tensor& longer = a.ndim() > b.ndim() ? a : b;
  const int from_end = resolve_axis(op, axis, longer.shape()) - longer.ndim();
  resolve_axis(op, from_end, (a.ndim() > b.ndim() ? b : a).shape());
  require_same_size(op, {"a", a, from_end}, {"b", b, from_end});
  return broadcast_tensors({moveaxis(a, {from_end}, {-1}), moveaxis(b, {from_end}, {-1})});
}

}  // namespace

Tensor outer(const Tensor& a, const Tensor& b) {
  static constinit OpFormula formula("outer", "y[i, j] := a[i] * b[j]");
  return formula({{"a", flatten(a)}, {"b", flatten(b)}});
}

Tensor tensordot(const Tensor& a, const Tensor& b, const std::vector<int>& axes_of_a,
                 const std::vector<int>& axes_of_b) {
  constexpr std::string_view op = "tensordot";
  if (axes_of_a.size() != axes_of_b.size())
    fail("{}: it is given {} axes of a, but {} of b", op, axes_of_a.size(), axes_of_b.size());
  Subscripts kept;
  const auto name_axes = [&](const Tensor& x, const std::vector<int>& summed) {
    const AxisSet is_summed = resolve_axes(op, summed, x.shape());
    Subscripts all(x.ndim());
    for (int axis = 0; axis < x.ndim(); ++axis) {
      if (!is_summed[axis])
        all[axis] = kept.emplace_back(ops::index_name(static_cast<int>(kept.size())));
    }
    for (std::size_t n = 0; n < summed.size(); ++n)
      all[resolve_axis(op, summed[n], x.shape())] = fmt::format("k{}", n);
    return all;
  };
  const std::string left = access("a", name_axes(a, axes_of_a));
  const std::string right = access("b", name_axes(b, axes_of_b));
  for (std::size_t n = 0; n < axes_of_a.size(); ++n)
    require_same_size(op, {"a", a, axes_of_a[n]}, {"b", b, axes_of_b[n]});
  return run_op(op, fmt::format("{} := {} * {}", access("y", kept), left, right),
                {{"a", a}, {"b", b}});
}

Tensor vecdot(const Tensor& a, const Tensor& b, int axis) {
  static constinit OpFormula formula("vecdot", "y[...] := conj(a[..., k]) * b[..., k]");
  const Tensors rows = along_last("vecdot", a, b, axis);
  return formula({{"a", rows[0]}, {"b", rows[1]}});
}

Tensor cross(const Tensor& a, const Tensor& b, int axis) {
  static constinit OpFormula formula("cross",
                                     "y[..., i] := a[..., mod(i+1)] * b[..., mod(i+2)] - a[..., "
                                     "mod(i+2)] * b[..., mod(i+1)] (i in 0:3)");
  const Tensors rows = along_last("cross", a, b, axis);
  if (rows[0].size(-1) != 3)
    fail("cross: the vectors must have 3 elements, but have {}", rows[0].size(-1));
  return moveaxis(formula({{"a", rows[0]}, {"b", rows[1]}}), {-1}, {axis});
}

Tensor kron(const Tensor& a, const Tensor& b) {
  Shape left;
  Shape right;
  Shape both;
  for (int axis = -std::max(a.ndim(), b.ndim()); axis < 0; ++axis) {
    const auto size = [&](const Tensor& x) { return -axis <= x.ndim() ? x.size(axis) : 1; };
    left.insert(left.end(), {size(a), 1});
    right.insert(right.end(), {1, size(b)});
    both.push_back(size(a) * size(b));
  }
  return (a.reshape(left) * b.reshape(right)).reshape(both);
}

}  // namespace ricci::linalg
