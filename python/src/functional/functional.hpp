// What the files that define ricci.nn.functional share.
#pragma once

#include "binding.hpp"
#include "ricci/nn.hpp"

namespace ricci::python {

/// For one of PyTorch's options that Ricci lacks. Code that passes its default keeps working.
inline void refuse_option(std::string_view op, std::string_view name, bool is_set) {
  if (is_set) throw Error(std::string(op) + ": " + std::string(name) + " is not supported");
}

using OptionalTensor = Optional<Tensor, to_any_tensor>;

void bind_activations(nb::module_& module);
/// `top` gets the ops that are in `ricci` itself as well.
void bind_layers(nb::module_& top, nb::module_& module);
void bind_audio(nb::module_& module);
void bind_losses(nb::module_& module);
void bind_norms(nb::module_& module);
void bind_spatial(nb::module_& module);

}  // namespace ricci::python
