// Joins the results of the threads that share an element, by halves, through shared memory.
#pragma once

#include "plan/gpu/emit/reduction.hpp"

namespace ricci::plan::gpu {

/// The whole group must get here. `then` runs in one thread for each element.
void join_threads(const StageFacts& facts, const Tile& tile, const Accumulator& accumulator,
                  const std::vector<State>& states,
                  const std::function<void(const std::vector<State>&)>& then);

}  // namespace ricci::plan::gpu
