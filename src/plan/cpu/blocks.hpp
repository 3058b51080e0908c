#pragma once

#include "plan/cpu/nest.hpp"
#include "plan/target.hpp"

namespace ricci::plan {

/// Sets the cuts of every stage, shrinks the children's extents to what a block needs, and
/// estimates the nest's time. It may ask for a split, whose kept index the caller then adds.
void choose_blocks(Nest& nest, const Target& target);

}  // namespace ricci::plan
