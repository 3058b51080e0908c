// The loops over the reduced indices of one tile.
#pragma once

#include <functional>
#include <vector>

#include "plan/gpu/emit/placement.hpp"

namespace ricci::plan::gpu {

/// Runs in the one thread of each element that has its result, with a value for each point that the
/// finaliser has made, and the state behind it.
using Finish =
    std::function<void(Evaluator&, const std::vector<Value>&, const std::vector<State>&)>;

/// `is_repeated` says whether this code stands in a loop.
void emit_reduction(const StageFacts& facts, const Tile& tile, bool is_repeated,
                    const Finish& finish);

}  // namespace ricci::plan::gpu
