// The type of the package's functions. It stands in front of another callable, to take other
// libraries' keywords and to word what is wrong with an argument. ricci/_calls.py does both.
#pragma once

#include <nanobind/nanobind.h>

namespace ricci::python {

/// Defines `Function`, and puts one in front of every function and method that `module` has.
void wrap_functions(nanobind::module_& module);

}  // namespace ricci::python
