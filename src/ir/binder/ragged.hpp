// A range whose bounds depend on other indices becomes a fixed range that holds all its values, and
// a filter. The planner finds the bounds again in that, and visits only the points between them.
//
//   y[i] := w[e] (e in ptr[i]:ptr[i+1])   →   y[i] := w[e] if ptr[i] <= e && e < ptr[i+1]
#pragma once

#include <optional>

#include "ir/binder/context.hpp"

namespace ricci::ir::binder {

/// Absent if the range is fixed.
std::optional<RaggedBounds> ragged_bounds(Context& context, const notation::StatedRange& range);

IndexMask ragged_indices(const Context& context);

/// Refuses a new tensor that would not be a box.
void require_even_target(const Context& context);

/// Gives the statement its indices, and as its filter the bounds of the ragged ones. The program
/// checks that those keep the affine subscripts inside their axes.
void lower_ranges(Context& context);

}  // namespace ricci::ir::binder
