// Divides a long program into parts, within which alone kernels are fused. Planning then takes time
// in proportion to the program, and parts that repeat are planned once.
#pragma once

#include <vector>

#include "ir/program.hpp"
#include "plan/target.hpp"

namespace ricci::plan {

/// The positions of each part's statements, ascending. The parts run in this order.
std::vector<std::vector<int>> partition(const ir::Program& program, const Target& target);

}  // namespace ricci::plan
