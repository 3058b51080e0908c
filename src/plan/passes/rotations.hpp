// A map that is read through `mod` can be inlined, if its own reads take that edge over:
//
//   t[i] := 2 * x[i];  y[i] := t[mod(i-1)]    becomes    y[i] := 2 * x[mod(i-1)]
#pragma once

#include <vector>

#include "ir/program.hpp"

namespace ricci::plan {

/// Whether `access` has such edges and no others. `value` is an element of the producer's target.
bool can_rotate(const std::vector<ir::TensorInfo>& tensors, const ir::Statement& producer,
                const ir::ExprPtr& value, const ir::Access& access);

/// `value` with those edges, still over the producer's indices.
ir::ExprPtr rotated(const ir::Statement& producer, const ir::ExprPtr& value,
                    const ir::Access& access);

}  // namespace ricci::plan
