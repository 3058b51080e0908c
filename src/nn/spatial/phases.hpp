// Enlarging by powers of two. Each phase of the result then has fixed weights and neighbours, and
// so needs no gather.
#pragma once

#include <optional>
#include <vector>

#include "nn/spatial/resample.hpp"

namespace ricci::nn {

/// `x` is in the formula's order. Absent for any other resampling.
std::optional<Tensor> enlarge_by_phases(const Planes& planes, const std::vector<Resampling>& axes,
                                        const Tensor& x);

}  // namespace ricci::nn
