// At a kink, each definition takes the side whose slope PyTorch gives.

#include "ricci/nn/activations.hpp"

#include "core/axes.hpp"
#include "core/check.hpp"
#include "nn/arguments.hpp"
#include "ops/built_formula.hpp"

namespace ricci::nn::functional {
namespace {

/// What a definition may name besides `{x}`.
struct Constants {
  double a = 0;
  double b = 0;
  Tensor key = {};
};

/// Integers are fine unless a definition makes floats of them, and they are to stay in place.
enum class Result { Floats, SameType };

Tensor apply(std::string_view op, std::string_view definition, const Tensor& input, bool inplace,
             const Constants& constants = {}, Result result = Result::Floats) {
  if (inplace) require_writable(op, {"input", input});
  if (inplace && result == Result::Floats) require_float(op, {{"input", input}});
  const std::string text = fmt::format(fmt::runtime(definition), fmt::arg("x", "input[...]"));
  const Tensor output = BuiltFormula(op, (inplace ? "input[...] = " : "y[...] := ") + text)(
      {{"input", input}, {"a", constants.a}, {"b", constants.b}, {"key", constants.key}});
  return inplace ? input : output;
}

}  // namespace

Tensor relu(const Tensor& input, bool inplace) {
  return inplace ? apply("relu", "relu({x})", input, true, {}, Result::SameType) : relu(input);
}

Tensor silu(const Tensor& input, bool inplace) {
  return inplace ? apply("silu", "silu({x})", input, true) : silu(input);
}

Tensor gelu(const Tensor& input, std::string_view approximate) {
  if (approximate == "none") return gelu(input);
  if (approximate != "tanh") {
    fail(R"(gelu: approximate must be "none" or "tanh", but is "{}")", approximate);
  }
  // (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel.
  return apply("gelu", "{x} * sigmoid(1.5957691216057308 * {x} * (1 + 0.044715 * abs2({x})))",
               input, false);
}

Tensor softplus(const Tensor& input, double beta, double threshold) {
  return apply("softplus", "where(a * {x} > b, {x}, softplus(a * {x}) / a)", input, false,
               {beta, threshold});
}

Tensor relu6(const Tensor& input, bool inplace) {
  // A choice between the two sides of a comparison is one instruction.
  return apply("relu6", "where(relu({x}) >= 6, 6, relu({x}))", input, inplace, {},
               Result::SameType);
}

Tensor leaky_relu(const Tensor& input, double negative_slope, bool inplace) {
  return apply("leaky_relu", "where({x} > 0, {x}, a * {x})", input, inplace, {negative_slope});
}

Tensor prelu(const Tensor& input, const Tensor& weight) {
  constexpr std::string_view op = "prelu";
  require_same_device(op, {{"input", input}, {"weight", weight}});
  require_broadcasts(op, {"weight", weight}, {input.ndim() < 2 ? 1 : input.size(1)},
                     "one for each channel");
  const bool is_shared = weight.size() == 1;
  const std::string text = fmt::format("y[{0}] := where(x[{0}] > 0, x[{0}], {1} * x[{0}])",
                                       is_shared ? "..." : "n,c,...", is_shared ? "w" : "w[c]");
  return BuiltFormula(op, text)({{"x", input}, {"w", is_shared ? weight.reshape({}) : weight}});
}

Tensor elu(const Tensor& input, double alpha, bool inplace) {
  return apply("elu", "where({x} > 0, {x}, a * expm1({x}))", input, inplace, {alpha});
}

Tensor celu(const Tensor& input, double alpha, bool inplace) {
  if (alpha == 0) fail("celu: alpha must not be 0");
  return apply("celu", "where({x} > 0, {x}, a * expm1({x} / a))", input, inplace, {alpha});
}

Tensor selu(const Tensor& input, bool inplace) {
  return apply("selu", "1.0507009873554805 * where({x} > 0, {x}, 1.6732632423543772 * expm1({x}))",
               input, inplace);
}

Tensor mish(const Tensor& input, bool inplace) {
  return apply("mish", "{x} * tanh(softplus({x}))", input, inplace);
}

Tensor hardtanh(const Tensor& input, double min_val, double max_val, bool inplace) {
  if (min_val > max_val) fail("hardtanh: min_val is {}, above max_val, {}", min_val, max_val);
  return apply("hardtanh", "where({x} <= a, a, where({x} >= b, b, {x}))", input, inplace,
               {min_val, max_val});
}

Tensor hardsigmoid(const Tensor& input, bool inplace) {
  return apply("hardsigmoid", "where({x} <= -3, 0, where({x} >= 3, 1, ({x} + 3) / 6))", input,
               inplace);
}

Tensor hardswish(const Tensor& input, bool inplace) {
  return apply("hardswish", "where({x} <= -3, 0, where({x} >= 3, {x}, {x} * ({x} + 3) / 6))", input,
               inplace);
}

Tensor logsigmoid(const Tensor& input) {
  return apply("logsigmoid", "-softplus(-1.0 * {x})", input, false);
}

Tensor softsign(const Tensor& input) {
  return apply("softsign", "{x} / (1 + abs({x}))", input, false);
}

Tensor tanhshrink(const Tensor& input) {
  return apply("tanhshrink", "{x} - tanh({x})", input, false);
}

Tensor softshrink(const Tensor& input, double lambd) {
  if (!(lambd >= 0)) fail("softshrink: lambd must be at least 0, but is {}", lambd);
  return apply("softshrink", "where(abs({x}) <= a, 0, {x} - a * sign({x}))", input, false, {lambd});
}

Tensor hardshrink(const Tensor& input, double lambd) {
  return apply("hardshrink", "where(abs({x}) <= a, 0.0, {x})", input, false, {lambd});
}

Tensor threshold(const Tensor& input, double threshold, double value, bool inplace) {
  return apply("threshold", "where({x} <= a, b, {x})", input, inplace, {threshold, value});
}

Tensor glu(const Tensor& input, int dim) {
  const int axis = resolve_axis("glu", dim, input.shape());
  const std::int64_t size = input.size(axis);
  if (size % 2 != 0) fail("glu: axis {} of input must have an even size, but has {}", axis, size);
  return BuiltFormula("glu", "y[...] := value[...] * sigmoid(gate[...])")(
      {{"value", input.slice(axis, {.stop = size / 2})},
       {"gate", input.slice(axis, {.start = size / 2})}});
}

Tensor dropout(const Tensor& input, const DropoutOptions& options) {
  constexpr std::string_view op = "dropout";
  if (!check_dropout(op, "p", options.p, options.training, {"key", options.key},
                     {"input", input})) {
    return input;
  }
  require_float(op, {{"input", input}});
  return apply(op, "where(uniform(key) < a, 0, {x} * b)", input, options.inplace,
               {options.p, dropout_boost(options.p), *options.key});
}

}  // namespace ricci::nn::functional
