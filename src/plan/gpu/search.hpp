// Finds a good schedule for one stage, by climbing downhill from a few likely ones.
#pragma once

#include <functional>
#include <vector>

#include "plan/gpu/stage_work.hpp"

namespace ricci::plan::gpu {

/// Infinite for a schedule that does not fit.
using Judge = std::function<double(const Schedule&)>;

/// Up to `wanted` schedules that fit, the best first. Each covers `box` with `threads` at most.
std::vector<Schedule> search(const Workload& work, const Dims& box, int threads,
                             const Machine& machine, const Judge& judge, int wanted = 1);

}  // namespace ricci::plan::gpu
