#pragma once

#include "plan/cpu/emit/evaluator.hpp"

namespace ricci::plan {

/// Asks for the lines that the stage's lookahead names, from the tile at `box`.
void emit_prefetches(const StageFacts& facts, const Box& box);
/// The same from one round, where the lookahead goes by those.
void emit_prefetches(const StageFacts& facts, Site round);

/// Those of `Stage::claim`.
void emit_claims(const StageFacts& facts, const Box& box);

}  // namespace ricci::plan
