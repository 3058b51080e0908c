// The loops that reduce one slice into the registers of one tile.
#pragma once

#include <vector>

#include "plan/codegen/accumulator.hpp"
#include "plan/cpu/emit/evaluator.hpp"

namespace ricci::plan {

/// The elements of a tile, row by row.
std::vector<Point> elements_of(const Tile& tile);

Accumulator accumulator_of(const StageFacts& facts);

/// `box` has the tile's ranges and the slice's. Gives a state for each element; it has one lane
/// where the lanes reduce.
std::vector<State> emit_reduction(const StageFacts& facts, const Site& site, const Box& box);

}  // namespace ricci::plan
