// y[t,b,j] := h[pad(t-1),b,k] * U[j,k]
//
// becomes, with j = 16p + l,
//
// P[p,k,l] := U[16p + l, k];   y[t,b,16p + l] := h[pad(t-1),b,k] * P[p,k,l]
//
// so that the weights of a loop are packed once, and not in every step.
#pragma once

#include <vector>

#include "plan/passes/lower_steps.hpp"

namespace ricci::plan {

/// A read that is the same in every step of a loop with one time, and that a reduction goes over
/// as a product does over a matrix. Null if the statement has none.
ir::ExprPtr weights_of(const Steps& steps, int statement);

/// Gives the statements that make the panels.
std::vector<ir::Statement> pack_weights(Steps& steps, const Target& target);

}  // namespace ricci::plan
