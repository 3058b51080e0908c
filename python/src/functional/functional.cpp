#include "functional.hpp"

namespace ricci::python {

void bind_nn(nb::module_& module) { nb::module_ functional = module.def_submodule("_functional"); }

}  // namespace ricci::python
