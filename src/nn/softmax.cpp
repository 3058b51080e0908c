// The maximum is taken off apart from the logarithm of the sum, which it would otherwise swamp.
// The 1 that it adds to the sum is kept out too, so a near-certain class keeps its digits.

#include <cmath>

#include "core/check.hpp"
#include "nn/rows.hpp"
#include "ops/built_formula.hpp"
#include "ops/checks.hpp"
#include "ricci/nn/normalization.hpp"

namespace ricci::nn::functional {
namespace {

Tensor along(std::string_view op, std::string_view text, const Tensor& input, int dim,
             std::optional<DType> dtype) {
  const Tensor x = dtype ? input.astype(*dtype) : input;
  require_float(op, {{"input", x}});
  // As in PyTorch, a tensor without axes counts as one row.
  if (x.ndim() == 0 && (dim == 0 || dim == -1))
    return along(op, text, x.reshape({1}), 0, {}).reshape({});
  return BuiltFormula(op, fill_rows(text, x, resolve_axes(op, dim, x.shape())))({{"x", x}});
}

std::string_view norm_for(double p) {
  if (std::isinf(p)) return "(max) norm[{row}] := abs({x} * u[{row}])";
  if (p == 1) return "norm[{row}] := abs({x} * u[{row}])";
  if (p == 2) return "norm[{row}] := abs2({x} * u[{row}]) |> sqrt";
  // A root has no slope at 0, so a row of zeros must not reach it.
  return "norm[{row}] := where({x} == 0, 0, abs({x} * u[{row}]) ^ p) |> where(_ == 0, 0, _ ^ (1 / "
         "p))";
}

}  // namespace

Tensor softmax(const Tensor& input, int dim, std::optional<DType> dtype) {
  constexpr std::string_view text = R"(
    (max) top[{row}] := stop_gradient({x})
    e[{all}] := exp({x} - top[{row}])
    share[{row}] := e[{all}] |> 1 / _
    y[{all}] := {type}(e[{all}] * share[{row}]))";
  return along("softmax", text, input, dim, dtype);
}

Tensor log_softmax(const Tensor& input, int dim, std::optional<DType> dtype) {
  constexpr std::string_view text = R"(
    (max) top[{row}] := stop_gradient({x})
    ties[{row}] := {x} == top[{row}]
    rest[{row}] := (exp({x} - top[{row}]) - ({x} == top[{row}])) |> log1p(_ + (ties[{row}] - 1))
    y[{all}] := {type}({x} - top[{row}] - rest[{row}]))";
  return along("log_softmax", text, input, dim, dtype);
}

Tensor normalize(const Tensor& input, const NormalizeOptions& options) {
  constexpr std::string_view op = "normalize";
  require_float(op, {{"input", input}});
  if (!(options.p > 0)) fail("{}: p must be above 0, but is {}", op, options.p);
  const std::string text =
      "(max) u[{row}] := stop_gradient(abs({x})) |> max(_, eps) |> {unit}\n" +
      std::string(norm_for(options.p)) +
      " |> max(_, eps * u[{row}])\ny[{all}] := {type}({x} * u[{row}] / norm[{row}])";
  return BuiltFormula(op, fill_rows(text, input, resolve_axes(op, options.dim, input.shape())))(
      {{"x", input}, {"p", options.p}, {"eps", options.eps}});
}

}  // namespace ricci::nn::functional
