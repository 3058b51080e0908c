// The steps of a logarithm, for the functions that are built on one.
#pragma once

#include "plan/loop/scalar/floats.hpp"

namespace ricci::plan::scalar {

/// x as 2^exponent × (1 + rest), with 1 + rest between sqrt(1/2) and sqrt(2).
struct ReducedArgument {
  Value exponent;
  Value rest;
};

/// Exact for any positive finite `x`. For others, both parts are still finite.
ReducedArgument reduce_argument(Value x);

/// `logarithm` where `x` is positive and finite, and otherwise -inf, inf or NaN.
Value with_special_logarithms(Value x, Value logarithm);

}  // namespace ricci::plan::scalar
