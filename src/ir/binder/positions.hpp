// From the values that the text counts in to the positions that the IR counts in.
#pragma once

#include <vector>

#include "ir/binder/context.hpp"

namespace ricci::ir::binder {

/// The value of the slot's subscript, in terms of the indices' positions. It has no edge.
Subscript value_of(Context& context, const Slot& slot);

/// `affine + general` as one expression.
ExprPtr as_expression(const Subscript& subscript);

/// For each index, the positions that it takes. One with no range, or an empty one, gets 0.
std::vector<Interval> positions_of_indices(const Context& context);

/// Exact for an affine subscript.
Interval bounds_of(const Context& context, const Subscript& subscript);

/// The same subscript, with no constant or coefficient so large that a kernel's addresses could
/// overflow though every position that it reads is sound.
Subscript tamed(const Context& context, Subscript subscript);

}  // namespace ricci::ir::binder
