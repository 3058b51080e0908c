#pragma once

#include <vector>

#include "plan/cpu/nest.hpp"
#include "plan/target.hpp"

namespace ricci::plan {

/// Groups the statements into nests, in the order in which they must run. An intermediate is held
/// by the nests that read it, and so computed in each, unless storing it is faster.
std::vector<Nest> fuse(const ir::Program& program, const Target& target);

}  // namespace ricci::plan
