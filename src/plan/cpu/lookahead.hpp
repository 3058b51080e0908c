// Hardware prefetchers follow a few long runs. A stage that walks many short ones asks for itself.
#pragma once

#include "plan/cpu/nest.hpp"
#include "plan/target.hpp"

namespace ricci::plan {

/// The stage has its tile and its blocks.
Lookahead choose_lookahead(const Nest& nest, int stage, const Target& target);

/// A result goes to memory that other cores may have read. A store then waits until they have given
/// up its line, and no hardware asks for that ahead of time. Its index is -1 if the stage need not.
Lookahead choose_claim(const Nest& nest, int number, const Target& target);

}  // namespace ricci::plan
