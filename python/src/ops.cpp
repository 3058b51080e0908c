// Element-wise functions, reductions, products, joining and padding.

#include "ricci/ops.hpp"

#include "define.hpp"
#include "ricci/math.hpp"

namespace ricci::python {
namespace {

using Unary = Tensor (*)(const Tensor&);
using Binary = Tensor (*)(const Operand&, const Operand&);

void bind_elementwise(nb::module_& module) {
  const auto unary = [&](const char* name, Unary function, const char* doc) {
    if (std::string_view(name) != "round") define(module, name, function, "a"_a, doc);
  };
  const auto binary = [&](const char* name, Binary function, const char* doc) {
    define(module, name, function, "a"_a, "b"_a, doc);
  };
#define RICCI_BIND(name, definition) \
  unary(#name, ricci::name, "`" definition "` for each element.");
  RICCI_UNARY_FUNCTIONS(RICCI_BIND)
  RICCI_MORE_UNARY_FUNCTIONS(RICCI_BIND)
#undef RICCI_BIND
#define RICCI_BIND(name, definition) \
  binary(#name, ricci::name, "`" definition "` for each element, broadcast.");
  RICCI_BINARY_FUNCTIONS(RICCI_BIND)
  RICCI_MORE_BINARY_FUNCTIONS(RICCI_BIND)
#undef RICCI_BIND
  unary("lgamma", lgamma, "The logarithm of the size of the gamma function.");
  unary("digamma", digamma, "The derivative of `lgamma`.");
  binary("logaddexp2", logaddexp2, "`log2(2**a + 2**b)`, with no overflow.");
  binary("fmod", fmod, "The remainder with the sign of `a`.");
  binary("nextafter", nextafter, "The float next to `a`, towards `b`.");
  binary("gcd", gcd, "The greatest common divisor.");
  binary("lcm", lcm, "The least common multiple.");
  define(module, "polygamma", polygamma, "n"_a, "x"_a, "Derivative `n` of `digamma`.");
  define(module, "mvlgamma", mvlgamma, "x"_a, "p"_a, "`lgamma` in `p` dimensions.");
  define(module, "round", static_cast<Tensor (*)(const Tensor&, int)>(round), "a"_a,
         "decimals"_a = 0, "To so many places after the point. A half goes to the even side.");
  define(module, "lerp", lerp, "start"_a, "end"_a, "weight"_a, "`start + weight * (end - start)`.");
  define(module, "nan_to_num", nan_to_num, "x"_a, "nan"_a = 0.0, "posinf"_a = nb::none(),
         "neginf"_a = nb::none(),
         "Replaces NaN and the infinities, by default with 0 and the ends of the type.");
  const auto compare = [&](const char* name, auto* function, const char* doc) {
    define(module, name, function, "a"_a, "b"_a, "rtol"_a = 1e-5, "atol"_a = 1e-8,
           "equal_nan"_a = false, doc);
  };
  compare("isclose", isclose, "Whether `abs(a - b) <= atol + rtol * abs(b)`.");
  compare("allclose", allclose, "Whether `isclose` holds everywhere.");
  define(module, "where", where, "condition"_a, "a"_a, "b"_a,
         "`a` where `condition` is not zero, and `b` elsewhere.");
  define(module, "clip", clip, "x"_a, "low"_a = nb::none(), "high"_a = nb::none(),
         "`x` held between the bounds that are given.");
}

template <auto reduce>
Tensor in_type(const Tensor& x, const Axes& axes, bool keepdims, std::optional<DType> dtype) {
  if (!dtype) return reduce(x, axes, keepdims);
  return reduce(x.astype(*dtype), axes, keepdims).astype(*dtype);
}

void bind_reductions(nb::module_& module) {
  const auto reduction = [&](const char* name, auto* function, const auto&... extras) {
    define(module, name, function, "x"_a, "axis"_a = nb::none(), "keepdims"_a = false, extras...);
  };
  const auto dtype = ("dtype"_a = nb::none());
  reduction("sum", in_type<sum>, nb::kw_only(), dtype, "Bools and integers give i64.");
  reduction("prod", in_type<prod>, nb::kw_only(), dtype, "Bools and integers give i64.");
  reduction("mean", in_type<mean>, nb::kw_only(), dtype, "Bools and integers give f32.");
  reduction("max", max, "The greatest value, without its position.");
  reduction("min", min, "The least value, without its position.");
  reduction("amax", max, "The same as `max`.");
  reduction("amin", min, "The same as `min`.");
  reduction("all", all, "Whether no element is 0.");
  reduction("any", any, "Whether some element is not 0.");
  reduction("logsumexp", logsumexp, "`log(sum(exp(x)))`, with no overflow.");
  reduction("argmax", argmax, "The first position of the greatest value.");
  reduction("argmin", argmin, "The first position of the least value.");
  reduction("var", var, "ddof"_a = 0, "The squared deviations, over their count less `ddof`.");
  for (const char* name : {"std", "stddev"})
    reduction(name, stddev, "ddof"_a = 0, "The root of `var`.");
}

PadWidth to_pad_width(nb::handle value) {
  const Shape sides = to_shape(value);
  if (sides.empty() || sides.size() > 2) {
    throw Error("pad: a width is one number, or a pair (before, after)");
  }
  return {sides.front(), sides.back()};
}

/// NumPy's forms: `n`, `(before, after)`, or one such pair per axis.
std::vector<PadWidth> to_pad_widths(nb::handle value) {
  const nb::object listed =
      nb::hasattr(value, "tolist") ? value.attr("tolist")() : nb::borrow(value);
  const bool per_axis = is_sequence(listed) && (nb::len(listed) == 0 || is_sequence(listed[0]));
  if (!per_axis) return {to_pad_width(listed)};
  std::vector<PadWidth> widths;
  for (const nb::handle pair : listed) widths.push_back(to_pad_width(pair));
  return widths;
}

Tensor call_einsum(std::string_view subscripts, const nb::args& operands) {
  const bool is_list =
      operands.size() == 1 && is_sequence(operands[0]) && subscripts.find(',') != subscripts.npos;
  const std::vector<Tensor> tensors =
      to_tensors_together(is_list ? operands[0] : nb::handle(operands));
  return without_gil([&] { return einsum(subscripts, tensors); });
}

}  // namespace

void bind_ops(nb::module_& module) {
  bind_elementwise(module);
  bind_reductions(module);
  define(module, "matmul", matmul, "a"_a, "b"_a,
         "Multiplies the last two axes and broadcasts the rest.");
  module.def("einsum", call_einsum, "subscripts"_a, "operands"_a,
             "NumPy's einsum. The result is never a view.");
  define(module, "concatenate", concatenate, "tensors"_a, "axis"_a = 0,
         "Joins along an existing axis.");
  define(module, "stack", stack, "tensors"_a, "axis"_a = 0, "Joins along a new axis.");
  module.def(
      "pad",
      [](const TensorLike& x, const Parameter<std::vector<PadWidth>, to_pad_widths>& widths,
         std::string_view mode, Number value) { return pad(x, widths.value, mode, value); },
      "x"_a, "widths"_a, "mode"_a = "constant", "value"_a = 0, ReleasesGil(),
      "Widens the axes. The modes are constant (which uses `value`), edge, wrap, reflect and "
      "symmetric.");
}

}  // namespace ricci::python
