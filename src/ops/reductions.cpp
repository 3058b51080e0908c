#include <algorithm>
#include <string>

#include "api/op_formula.hpp"
#include "core/axes.hpp"
#include "core/check.hpp"
#include "ops/scaling.hpp"
#include "ops/subscripts.hpp"
#include "ricci/ops.hpp"

namespace ricci {
namespace {

/// The subscripts of a reduction's input and of its result.
struct Reduction {
  ops::Subscripts all;
  ops::Subscripts kept;
  /// `all`, with 0 for each reduced axis.
  ops::Subscripts first;
  /// `kept`, with `_` for each reduced axis under `keepdims`.
  ops::Subscripts result;
  /// How many elements go into one.
  std::int64_t count = 1;

  Reduction(std::string_view op, const Tensor& x, const Axes& axes, bool keepdims) {
    const AxisSet reduced = resolve_axes(op, axes, x.shape());
    for (int axis = 0; axis < x.ndim(); ++axis) {
      all.push_back(ops::index_name(axis));
      first.push_back(reduced[axis] ? "0" : all.back());
      if (reduced[axis]) {
        count *= x.shape()[axis];
        if (keepdims) result.emplace_back("_");
      } else {
        kept.push_back(all.back());
        result.push_back(all.back());
      }
    }
  }
};

/// The cast of the elements that gives a reducer its usual type, even with no axis to reduce.
std::string_view cast_for(std::string_view reducer, DType dtype) {
  if (reducer == "&" || reducer == "|") return dtype == DType::Bool ? "" : "bool";
  if (reducer == "+" || reducer == "*") return is_inexact(dtype) ? "" : "i64";
  return "";
}

Tensor reduce(std::string_view op, std::string_view reducer, const Tensor& x, const Axes& axes,
              bool keepdims) {
  const Reduction reduction(op, x, axes, keepdims);
  // As in NumPy: their identities are no elements, and would pass for results.
  if (reduction.count == 0 && (reducer == "max" || reducer == "min")) {
    fail("{}: shape {} is empty along a reduced axis, so there is no element to give", op,
         format_dims(x.shape()));
  }
  const std::string text =
      fmt::format("({}) {} := {}({})", reducer, ops::access("y", reduction.result),
                  cast_for(reducer, x.dtype()), ops::access("x", reduction.all));
  return run_op(op, text, {{"x", x}});
}

Tensor position_of_best(std::string_view op, const Tensor& x, std::optional<int> axis,
                        bool keepdims) {
  const std::int64_t candidates = axis ? x.shape()[resolve_axis(op, *axis, x.shape())] : x.size();
  if (candidates == 0) {
    fail("{}: shape {} is empty{}, so there is no position to give", op, format_dims(x.shape()),
         axis ? fmt::format(" along axis {}", *axis) : "");
  }
  if (axis) return reduce(op, op, x, *axis, keepdims);
  const Tensor position = reduce(op, op, x.reshape({-1}), 0, false);
  return keepdims ? position.reshape(Shape(x.shape().size(), 1)) : position;
}

/// A float that keeps the digits in which elements of `dtype` differ from their mean.
DType deviation_type(DType dtype) {
  if (is_complex(dtype)) return dtype;
  return dtype == DType::F32 || size_of(dtype) < size_of(DType::F32) ? DType::F32 : DType::F64;
}

/// Two passes, since the difference of mean squares cancels.
Tensor spread(std::string_view op, bool is_root, const Tensor& x, const Axes& axes, bool keepdims,
              double ddof) {
  const Reduction reduction(op, x, axes, keepdims);
  const DType dtype = is_inexact(x.dtype()) ? real_type(x.dtype()) : DType::F32;
  const DType wide = deviation_type(x.dtype());
  const auto widened = [&](const ops::Subscripts& at) {
    return fmt::format("{}({})", to_string(wide), ops::access("x", at));
  };
  std::string text;
  std::string element = widened(reduction.all);
  std::string finish = is_root ? "sqrt(_ / divisor)" : "_ / divisor";
  const std::string first = x.size() > 0 ? "stop_gradient(" + widened(reduction.first) + ")" : "0";
  if (is_inexact(x.dtype()) && is_root) {
    // Squares may leave the range of their type, though the root of their mean does not.
    const std::string unit = ops::access("u", reduction.kept);
    text = fmt::format("(mean) {} := stop_gradient(abs({} - {})) |> {}; ", unit, element, first,
                       ops::unit_for("_", first, real_type(wide)));
    element = fmt::format("({0} * {2} - {1} * {2})", element, first, unit);
    finish += " / " + unit;
  } else if (is_inexact(x.dtype())) {
    element = fmt::format("({} - {})", element, first);
  } else if (!x.device().supports(wide)) {
    // Integers keep those digits once the least is taken off. Their halves cannot overflow.
    const std::string read = ops::access("x", reduction.all);
    const std::string least = ops::access("least", reduction.kept);
    text = fmt::format("(min) {} := {}; ", least, read);
    element = fmt::format("(2 * f32(i64({0}) // 2 - {1} // 2) + f32({0} % 2))", read, least);
  }
  text += fmt::format("(mean) {0} := {1}; {2} := abs2({1} - {0}) |> {3}({4})",
                      ops::access("m", reduction.kept), element, ops::access("y", reduction.result),
                      to_string(dtype), finish);
  const double divisor = static_cast<double>(reduction.count) - ddof;
  return run_op(op, text, {{"x", x}, {"divisor", std::max(divisor, 0.0)}});
}

}  // namespace

#define RICCI_DEFINE(name, reducer)                               \
  Tensor name(const Tensor& x, const Axes& axes, bool keepdims) { \
    return reduce(#name, reducer, x, axes, keepdims);             \
  }
RICCI_REDUCTIONS(RICCI_DEFINE)
#undef RICCI_DEFINE

Tensor argmax(const Tensor& x, std::optional<int> axis, bool keepdims) {
  return position_of_best("argmax", x, axis, keepdims);
}

Tensor argmin(const Tensor& x, std::optional<int> axis, bool keepdims) {
  return position_of_best("argmin", x, axis, keepdims);
}

Tensor var(const Tensor& x, const Axes& axes, bool keepdims, double ddof) {
  return spread("var", false, x, axes, keepdims, ddof);
}

Tensor stddev(const Tensor& x, const Axes& axes, bool keepdims, double ddof) {
  return spread("stddev", true, x, axes, keepdims, ddof);
}

}  // namespace ricci
