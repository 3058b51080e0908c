// The module `_core._train`, around which ricci.nn, optim, train and distributed are written.
#pragma once

#include "functional/functional.hpp"
#include "ricci/nn/module.hpp"

namespace ricci::python {

nb::list to_python(const Tensors& tensors);
nn::Parameters to_parameters(nb::handle values);
using Parameters = Parameter<nn::Parameters, to_parameters>;

/// Calls `function` under the lock. It must outlive the result.
std::function<Tensor()> as_loss(nb::handle function);

/// Defines a function that takes None for any of its parameters.
template <typename Result, typename... Arguments>
void define(nb::module_& module, const char* name, Result (*make)(Arguments...)) {
  module.def(name, make, (static_cast<void>(sizeof(Arguments)), nb::arg().none())...,
             ReleasesGil());
}

void bind_modules(nb::module_& module);
void bind_layer_modules(nb::module_& module);
void bind_optim(nb::module_& module);
void bind_rbm(nb::module_& module);

}  // namespace ricci::python
