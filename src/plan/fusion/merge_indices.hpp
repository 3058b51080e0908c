#pragma once

#include <functional>
#include <vector>

#include "ir/program.hpp"

namespace ricci::plan {

/// Makes one index of two that every access walks as one, so that short rows fill vectors:
///
///   y[i,j] := 2 * x[i,j]    becomes    y[0,j] := 2 * x[0,j]    with j over all elements
///
/// A position may then lie past its axis, though its address is right. So this touches no tensor
/// that the kernel holds in memory of its own.
void merge_indices(const std::vector<ir::TensorInfo>& tensors,
                   const std::function<bool(int)>& is_held, ir::Statement& statement);

}  // namespace ricci::plan
