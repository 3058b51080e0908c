// The exact operations that take more than one instruction, on integers and on floats.
#pragma once

#include "plan/loop/builder.hpp"

namespace ricci::plan::scalar {

using loop::Value;

/// Whether each of the next two is one instruction.
bool has_extremes(Value x);
/// Among floats NaN wins, and -0 is less than 0.
Value minimum(Value a, Value b);
Value maximum(Value a, Value b);

Value sign(Value x);

/// These round down. An integer divisor of 0 gives 0.
Value floor_divide(Value a, Value b);
Value floor_modulo(Value a, Value b);

/// A negative exponent gives 0, unless the base is 1 or -1.
Value integer_power(Value base, Value exponent);
/// base × base × ..., by squaring. `count` is at least 1.
Value repeated_product(Value base, std::uint64_t count);

/// A count outside 0 to 63 moves every bit out.
Value shift_left(Value x, Value count);
Value shift_right(Value x, Value count);

Value philox(Value key, Value position);

}  // namespace ricci::plan::scalar
