// Checks of the axes and shapes that a user passes. `op` names the caller in a refusal.
#pragma once

#include <bitset>
#include <optional>
#include <string_view>

#include "core/layout.hpp"
#include "ricci/shape.hpp"

namespace ricci {

using AxisSet = std::bitset<kMaxRank>;

/// `axis` counted from the front.
int resolve_axis(std::string_view op, int axis, const Dims& shape);

/// As `resolve_axis`, for an axis that is to be inserted into `shape`.
int resolve_new_axis(std::string_view op, int axis, const Dims& shape);

/// Refuses an axis that is listed twice.
AxisSet resolve_axes(std::string_view op, const Axes& axes, const Dims& shape);

/// The shape in which `a` and `b` meet by NumPy's rule, if they do.
std::optional<Dims> broadcast_shape(const Dims& a, const Dims& b);

}  // namespace ricci
