// What the binding needs to know of a Python type, which the stable ABI keeps opaque.
#pragma once

#include <nanobind/nanobind.h>

#include <string>

namespace ricci::python {

struct TypeFacts {
  /// With its module, if it is one of NumPy's.
  std::string name;
  /// NumPy is not a dependency, so its scalars are known by the names of their base classes.
  enum class Scalar : std::uint8_t { None, Bool, Integer, Float } scalar = Scalar::None;
};

/// It is valid until the next call.
const TypeFacts& type_of(nanobind::handle value);

}  // namespace ricci::python
