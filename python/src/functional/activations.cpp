// Activations and dropout.

#include "operands.hpp"

namespace ricci::python {
namespace {

namespace F = nn::functional;

/// The parameter that converts to an activation's argument of type `T`.
template <typename T>
using ParameterFor =
    std::conditional_t<std::is_same_v<T, double>, Real,
                       std::conditional_t<std::is_same_v<T, bool>, Flag,
                                          std::conditional_t<std::is_same_v<T, int>, Int, T>>>;

/// An activation's only flag is `inplace`.
bool asks_in_place(Flag flag) { return flag; }
bool asks_in_place(const auto&) { return false; }

/// Defines an activation that takes `Arguments` after its input.
template <typename... Arguments>
void define(nb::module_& module, const char* name, const char* doc,
            std::type_identity_t<Tensor (*)(const Tensor&, Arguments...)> function,
            const auto&... names) {
  const auto call = [function](nb::handle input, ParameterFor<Arguments>... arguments) {
    const Tensor x = (asks_in_place(arguments) || ...) ? to_target(input) : to_tensor(input);
    return without_gil([&] { return function(x, arguments...); });
  };
  module.def(name, call, "input"_a, names..., doc);
}

Tensor prelu(nb::handle input, nb::handle weight) {
  const Operands in = {input, weight};
  return without_gil([&] { return F::prelu(in[0], in[1]); });
}

Tensor dropout(nb::handle input, Real p, Flag training, Flag inplace, const OptionalTensor& key) {
  const Tensor x = inplace.value ? to_target(input) : to_tensor(input);
  return without_gil([&] { return F::dropout(x, {p, training, inplace, key.value}); });
}

}  // namespace

void bind_activations(nb::module_& module) {
  const auto inplace = ("inplace"_a = false);
  define<>(module, "sigmoid", "1 / (1 + exp(-x)).", F::sigmoid);
  define<>(module, "tanh", "The hyperbolic tangent.", F::tanh);
  define<>(module, "logsigmoid", "log(sigmoid(x)).", F::logsigmoid);
  define<>(module, "softsign", "x / (1 + |x|).", F::softsign);
  define<>(module, "tanhshrink", "x - tanh(x).", F::tanhshrink);
  define<bool>(module, "relu", "max(x, 0).", F::relu, inplace);
  define<bool>(module, "relu6", "x held between 0 and 6.", F::relu6, inplace);
  define<bool>(module, "silu", "x * sigmoid(x).", F::silu, inplace);
  define<bool>(module, "selu", "elu with the scales that keep a variance of 1.", F::selu, inplace);
  define<bool>(module, "mish", "x * tanh(softplus(x)).", F::mish, inplace);
  define<bool>(module, "hardsigmoid", "relu6(x + 3) / 6.", F::hardsigmoid, inplace);
  define<bool>(module, "hardswish", "x * hardsigmoid(x).", F::hardswish, inplace);
  define<std::string_view>(module, "gelu", "x times the normal distribution function of x.",
                           F::gelu, "approximate"_a = "none");
  define<double, double>(module, "softplus", "log(1 + exp(beta * x)) / beta.", F::softplus,
                         "beta"_a = 1.0, "threshold"_a = 20.0);
  define<double, bool>(module, "leaky_relu", "x above 0, and negative_slope * x below.",
                       F::leaky_relu, "negative_slope"_a = 0.01, inplace);
  define<double, bool>(module, "elu", "x above 0, and alpha * expm1(x) below.", F::elu,
                       "alpha"_a = 1.0, inplace);
  define<double, bool>(module, "celu", "x above 0, and alpha * expm1(x / alpha) below.", F::celu,
                       "alpha"_a = 1.0, inplace);
  define<double, double, bool>(module, "hardtanh", "x held between the bounds.", F::hardtanh,
                               "min_val"_a = -1.0, "max_val"_a = 1.0, inplace);
  define<double, double, bool>(module, "threshold", "x above `threshold`, and `value` below.",
                               F::threshold, "threshold"_a, "value"_a, inplace);
  define<double>(module, "softshrink", "x moved by `lambd` towards 0, but not past it.",
                 F::softshrink, "lambd"_a = 0.5);
  define<double>(module, "hardshrink", "x where |x| is above `lambd`, and 0 elsewhere.",
                 F::hardshrink, "lambd"_a = 0.5);
  define<int>(module, "glu", "The first half along `dim`, times the sigmoid of the second.", F::glu,
              "dim"_a = -1);
  module.def("prelu", prelu, "input"_a, "weight"_a,
             "leaky_relu with one slope in `weight`, or one for each channel.");
  module.def("dropout", dropout, "input"_a, "p"_a = 0.5, "training"_a = true, inplace,
             nb::kw_only(), "key"_a = nb::none(),
             "Zeroes each element with probability `p`, and divides the others by 1 - p.");
}

}  // namespace ricci::python
