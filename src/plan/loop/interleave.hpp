// A core looks only a few dozen instructions ahead, so long chains of dependent ones overlap only
// if the code alternates between them.
#pragma once

#include <span>
#include <vector>

#include "plan/loop/kernel.hpp"

namespace ricci::loop {

/// The instructions from `begin` up to `end`.
struct Stretch {
  int begin = 0;
  int end = 0;
};

/// Puts first, within each stretch, the instructions that have the longest chain behind them. None
/// passes a store, a variable or the edge of a block. `holders`, one for each, move with them.
void interleave(std::vector<Instruction>& code, std::vector<int>& holders,
                std::span<const Stretch> stretches);

}  // namespace ricci::loop
