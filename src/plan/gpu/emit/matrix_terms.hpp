// The terms of one chunk of a product, taken by a matrix instruction.
#pragma once

#include <map>

#include "plan/gpu/emit/placement.hpp"

namespace ricci::plan::gpu {

/// A left factor that is in registers already, by the points of the sums that it came from.
using Weights = std::map<Point, Value>;

/// Covers the span of the innermost index. `weights` may be null.
void emit_matrix_terms(const Chunk& chunk, const Weights* weights);

}  // namespace ricci::plan::gpu
