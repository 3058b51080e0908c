#pragma once

#include "plan/cpu/emit/evaluator.hpp"

namespace ricci::plan {

/// Asks for the lines that the stage's lookahead names, from the tile at `box`.
void emit_prefetches(const StageFacts& facts, const Box& box);

}  // namespace ricci::plan
