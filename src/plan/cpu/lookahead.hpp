// Hardware prefetchers follow a few long runs. A stage that walks many short ones asks for itself.
#pragma once

#include "plan/cpu/nest.hpp"
#include "plan/target.hpp"

namespace ricci::plan {

/// The stage has its tile and its blocks.
Lookahead choose_lookahead(const Nest& nest, int stage, const Target& target);

}  // namespace ricci::plan
