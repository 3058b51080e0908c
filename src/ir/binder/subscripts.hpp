// Finds the subscripts that are affine in the indices, and by how much padding widens an axis.
//
//   x[pad(s*i + end - a, 2)],  s = 3, x on 0:5   →   3i - a + 4, on -2:7
#pragma once

#include "ir/binder/context.hpp"

namespace ricci::ir::binder {

/// Fills in `Slot::affine` and `Slot::widths`. The subscripts must be integers.
void analyse_subscripts(Context& context, Use& use);

/// The integer expression in terms of the indices' values, if it is affine and holds no data.
std::optional<Affine> known_affine(Context& context, const Node& node);

}  // namespace ricci::ir::binder
