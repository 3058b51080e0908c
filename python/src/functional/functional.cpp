#include "functional.hpp"

namespace ricci::python {

void bind_nn(nb::module_& module) {
  nb::module_ functional = module.def_submodule("_functional");
  bind_activations(functional);
  bind_layers(module, functional);
  bind_audio(functional);
  bind_losses(functional);
  bind_norms(functional);
  bind_spatial(functional);
}

}  // namespace ricci::python
