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

void bind_modules(nb::module_& module);
void bind_layer_modules(nb::module_& module);
void bind_optim(nb::module_& module);

}  // namespace ricci::python
