// Arithmetic on vectors of bytes and shorts, without the detour through 32 bits:
//
//   i8(i32(a) + i32(b))   becomes   a + b
#pragma once

#include "plan/loop/builder.hpp"

namespace ricci::loop {

/// The low bits of a vector of integers, from operands that have no more. Else it is absent.
Value narrowed(Value wide, Element to);

/// Equal, NotEqual, Less or LessEqual of vectors that were widened alike. Else it is absent.
Value compared_narrow(Op op, Value a, Value b);

}  // namespace ricci::loop
