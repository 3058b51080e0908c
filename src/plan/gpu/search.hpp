// Finds a good schedule for one stage, by climbing downhill from a few likely ones.
#pragma once

#include <functional>
#include <optional>

#include "plan/gpu/stage_work.hpp"

namespace ricci::plan::gpu {

/// Infinite for a schedule that does not fit.
using Judge = std::function<double(const Schedule&)>;

/// The schedule covers `box` with `threads` at most. Absent if none fits.
std::optional<Schedule> search(const Workload& work, const Dims& box, int threads,
                               const Machine& machine, const Judge& judge);

}  // namespace ricci::plan::gpu
