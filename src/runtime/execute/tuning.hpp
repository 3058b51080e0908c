// Times the best few plans on the device itself, where RICCI_AUTOTUNE or RICCI_PLAN_RECORDS asks.
#pragma once

#include <string>

#include "backend/device.hpp"

namespace ricci::runtime {

bool is_tuning(const plan::Target& target);

/// The choice to plan with; empty for the cost model's own.
std::string tuned_choice(const ir::Program& program, backend::Device& device, plan::Target target);

}  // namespace ricci::runtime
