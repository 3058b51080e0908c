// Other schedules than the cost model's, as text: for tuning, and for records of their timings.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "plan/gpu/partition.hpp"

namespace ricci::plan::gpu {

/// For the kernel that seems to take longest, starting with the schedule that it has.
std::vector<std::string> list_choices(const Partition& partition, const Target& target, int most);

/// Says whether the text is a choice that fits. If not, nothing changes.
bool make_choice(Partition& partition, const Target& target, std::string_view choice);

/// The model's estimate for all the kernels, under the target's constants, with the same roots.
double estimate_cycles(const Partition& partition, const Target& target);

}  // namespace ricci::plan::gpu
