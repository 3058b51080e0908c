// The functions and operators of the notation.
#pragma once

#include <cstdint>
#include <string_view>

#include "ir/binder/scope.hpp"

namespace ricci::ir::binder {

/// How a function treats the types of its operands.
enum class Family : std::uint8_t {
  Arithmetic,  // bools count as integers
  Rounding,    // as Arithmetic, and leaves an integer as it is
  Real,        // bools and integers count as floats
  Power,       // as Arithmetic, but Real under a negative literal exponent
  Extremum,    // any type; on bools it is logic
  Bitwise,     // no floats; on bools it is logic
  Shift,       // as Arithmetic, but no floats
  Comparison,  // any type, to bool
  Logic,       // anything but 0 is true
  Test,        // of a float, to bool
  Choice,      // a condition, and two of any type
  Keep,        // any type
  Part,        // as Arithmetic, but from a complex number to a real one
  Pair,        // from two real numbers to a complex one
  Random,      // of a key
  Cast,
  Size,
};

struct Function {
  /// The arity of `min` and `max`.
  static constexpr int kTwoOrMore = -1;

  std::string_view name;
  int arity = 1;
  Family family = Family::Real;
  Op op = Op::Cast;
  DType dtype = DType::I64;
};

/// What a `Call` or an `Operator` applies. Refuses an unknown name, or a wrong count of operands.
const Function& function_of(const Scope& scope, const Node& node);

}  // namespace ricci::ir::binder
