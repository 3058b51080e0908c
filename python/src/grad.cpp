// Derivatives over flat lists of tensors. ricci/_grad.py puts nested lists and dicts around them.
#include "ricci/grad.hpp"

#include <memory>
#include <utility>

#include "callback.hpp"
#include "ricci/transforms.hpp"

namespace ricci::python {
namespace {

Function as_traced(nb::handle function) {
  return [callback = Callback(function)](const Tensors& inputs) {
    const auto convert = [](nb::handle leaves) {
      for (const nb::handle leaf : leaves) to_traced_result(leaf);
      return to_tensors(leaves);
    };
    return callback.call(convert, inputs);
  };
}

nb::object value_and_grad_of(nb::handle function, const Tensors& inputs) {
  const auto scalar = [all = as_traced(function)](const Tensors& traced) {
    return all(traced).at(0);
  };
  const ValueAndGrad result = without_gil([&] { return value_and_grad(scalar)(inputs); });
  return nb::make_tuple(to_python(result.value), to_python(result.gradients));
}

nb::object vjp_of(nb::handle function, const Tensors& primals, Flag copies) {
  const Function callback = as_traced(function);
  const Keeping keeping = copies.value ? Keeping::Copies : Keeping::Loans;
  Vjp result = without_gil([&] { return vjp(callback, primals, keeping); });
  const auto pull = [pullback = std::move(result.pullback)](const Tensors& cotangents) {
    return to_python(without_gil([&] { return pullback(cotangents); }));
  };
  return nb::make_tuple(to_python(result.outputs), nb::cpp_function(pull));
}

nb::object jvp_of(nb::handle function, const Tensors& primals, const Tensors& tangents) {
  const Function callback = as_traced(function);
  const Jvp result = without_gil([&] { return jvp(callback, primals, tangents); });
  return nb::make_tuple(to_python(result.outputs), to_python(result.tangents));
}

nb::object call_custom(nb::handle function, nb::handle forward, nb::handle backward,
                       const Tensors& inputs) {
  const auto with_residuals = [callback = Callback(forward)](const Tensors& hidden) {
    return callback.call(
        [](nb::handle pair) {
          return OutputsAndResiduals{to_tensors(pair[0]), to_tensors(pair[1])};
        },
        hidden);
  };
  const Function custom = custom_vjp(Callback(function), with_residuals, Callback(backward));
  return to_python(without_gil([&] { return custom(inputs); }));
}

std::optional<double> unless_none(nb::handle number) {
  if (number.is_none()) return std::nullopt;
  return std::visit([](auto value) { return static_cast<double>(value); }, to_number(number));
}

nb::object jacobian_of(nb::handle function, const Tensors& inputs, Flag goes_forward) {
  const Function blocks = (goes_forward.value ? jacfwd : jacrev)(as_traced(function));
  return to_python(without_gil([&] { return blocks(inputs); }));
}

void check(nb::handle function, const Tensors& inputs, const Int& order, nb::handle step,
           nb::handle tolerance) {
  const Function callback = Callback(function);
  const CheckOptions options = {order.value, unless_none(step), unless_none(tolerance)};
  without_gil([&] { check_gradients(callback, inputs, options); });
}

}  // namespace

void bind_grad(nb::module_& module) {
  module.def("_value_and_grad", value_and_grad_of, "function"_a, "inputs"_a);
  module.def("_vjp", vjp_of, "function"_a, "primals"_a, "copies"_a = true);
  module.def("_jvp", jvp_of, "function"_a, "primals"_a, "tangents"_a);
  module.def("_jacobian", jacobian_of, "function"_a, "inputs"_a, "goes_forward"_a);
  module.def("_call_custom", call_custom, "function"_a, "forward"_a, "backward"_a, "inputs"_a);
  module.def("_check_gradients", check, "function"_a, "inputs"_a, "order"_a, "step"_a,
             "tolerance"_a);
  module.def(
      "is_traced", [](const TensorLike& x) { return is_traced(x.value); }, "x"_a,
      "Whether a gradient that is being taken passes through `x`.");
}

}  // namespace ricci::python
