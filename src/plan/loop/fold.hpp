// Simplifies an instruction before it is written.
//
//   ((i + 2) + j) * 4 + 1   becomes   (i + j) * 4 + 9
//
// A sum keeps its constant outermost and is otherwise never reordered, since its order says which
// part of an address is invariant. Float arithmetic is left alone.
#pragma once

#include <array>

#include "plan/loop/builder.hpp"

namespace ricci::loop {

/// Of the instruction that gives the value.
Op op_of(Value value);
Value operand_of(Value value, int position);

/// rest + constant. The rest of a constant is absent.
struct Sum {
  Value rest;
  int64_t constant = 0;
};

Sum split(Value value);

/// Well typed, with the same lanes in all operands.
struct Operation {
  Op op;
  std::array<Value, 3> operands;
};

/// A simpler value for `operation`, whose result has `type`. Where there is none, the result is
/// absent, and a constant operand of a commutative operation has been moved to the right.
Value fold(Operation& operation, Type type);

/// A simpler value for the conversion, or an absent one.
Value fold_conversion(Op op, Value value, Element to);

/// The one-lane value that is plainly in every lane of `value`, or an absent one.
Value uniform_lane(Value value);

}  // namespace ricci::loop
