#pragma once

#include "plan/cpu/nest.hpp"
#include "plan/plan.hpp"

namespace ricci::plan {

/// Writes the loops of a nest as one kernel.
Step emit(const Nest& nest, const Target& target);

}  // namespace ricci::plan
