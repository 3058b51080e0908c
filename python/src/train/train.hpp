// The handles in `_core._native`, around which ricci.nn, optim, train and distributed are written.
#pragma once

#include "functional/functional.hpp"
#include "ricci/nn/module.hpp"
#include "ricci/optim.hpp"

namespace ricci::python {

nn::Parameters to_parameters(nb::handle values);
using Parameters = Parameter<nn::Parameters, to_parameters>;

inline std::vector<optim::Optimizer> to_optimizers(nb::handle handles) {
  std::vector<optim::Optimizer> all;
  for (const nb::handle each : handles) all.push_back(nb::cast<optim::Optimizer>(each));
  return all;
}

using Optimizers = Parameter<std::vector<optim::Optimizer>, to_optimizers>;

/// Calls `function` under the lock. It must outlive the result.
std::function<Tensor()> as_loss(nb::handle function);

/// Defines a function that takes None for any of its parameters.
template <typename Result, typename... Arguments>
void define_unnamed(nb::module_& module, const char* name, Result (*make)(Arguments...)) {
  module.def(name, make, (static_cast<void>(sizeof(Arguments)), nb::arg().none())...,
             ReleasesGil());
}

void bind_modules(nb::module_& module);
void bind_layer_modules(nb::module_& module);
void bind_optim(nb::module_& module);
void bind_rbm(nb::module_& module);

}  // namespace ricci::python
