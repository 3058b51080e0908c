// What the instructions that compute a float say of its sign.
#pragma once

#include "plan/loop/builder.hpp"

namespace ricci::plan::scalar {

/// Whether `x` is sure to be 0, negative or NaN, as a negated sum of squares is.
bool is_never_positive(loop::Value x);

}  // namespace ricci::plan::scalar
