// Single elements in host memory, and the rules of a cast.
#pragma once

#include <string>
#include <string_view>

#include "ricci/dtype.hpp"
#include "ricci/number.hpp"

namespace ricci {

/// The element at `address`, exactly. It need not be aligned, and any byte but 0 is a true bool.
/// A U64 goes about as the I64 with the same bits.
Number load_number(const void* address, DType dtype);

/// Stores `value` cast to `dtype`.
void store_number(void* address, DType dtype, Number value);

/// `value` as an element of `dtype` would hold it. An integer wraps; a float truncates and
/// saturates, and gives 0 for NaN; a float type rounds once; anything but 0 is true.
Number cast_number(Number value, DType dtype);

/// Whether a cast would only round or truncate it, and not wrap, saturate or overflow.
bool can_hold(DType dtype, Number value);

/// Refuses it otherwise, in the name of `op`.
void require_holds(std::string_view op, DType dtype, Number value);

std::string to_text(Number value);

}  // namespace ricci
