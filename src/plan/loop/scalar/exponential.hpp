// The steps of an exponential, for the functions that are built on one.
#pragma once

#include "plan/loop/scalar/floats.hpp"

namespace ricci::plan::scalar {

/// e^x as 2^n × e^rest, with |rest| at most about ln(2) / 2.
struct ReducedExponent {
  Whole n;
  Value rest;
};

/// Beyond this size e^x is 0 or infinite, even with a modest factor.
inline double exponent_limit(Value x) { return by_type(x, 110, 760); }

/// The whole number nearest to x × factor, in the form that `scale` takes.
Whole round_exponent(Value x, double factor);

/// |x| must be at most `exponent_limit`.
ReducedExponent reduce_exponent(Value x);

/// e^rest - 1, to about 1 ulp.
Value expm1_of_rest(Value rest);

/// 2^rest, for |rest| at most 1/2.
Value exp2_of_rest(Value rest);

/// x × 2^n rounded once, for an `x` of modest size and n × ln(2) within `exponent_limit`.
Value scale(Value x, const Whole& n);

/// The same, more cheaply, where n is not positive. `x` may then be tiny.
Value scale_down(Value x, const Whole& n);

/// e^-|x|, to about 1 ulp.
Value exp_of_minus_size(Value x);

}  // namespace ricci::plan::scalar
