// The instructions that the lanes of a warp run together.
#pragma once

#include <span>

#include "mocks/stand_ins/interface.h"

namespace ricci::mock {

constexpr unsigned kWarp = 32;

/// Takes the step of each lane that there is. Throws a Misuse.
void run_in_warp(std::span<MockStep* const> lanes);

}  // namespace ricci::mock
