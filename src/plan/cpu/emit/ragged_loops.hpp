// The loops of ranges whose bounds depend on data (see plan/passes/ragged.hpp).
#pragma once

#include <optional>

#include "plan/cpu/emit/evaluator.hpp"

namespace ricci::plan {

/// The part of `range` that some of these elements of the evaluator's tile need.
Range narrowed(const RaggedRange& bounds, Range range, Evaluator& evaluator,
               const std::vector<Point>& elements);

/// Piece `number` of `count` of the root's `index`, cut so that all pieces visit about as many
/// points. Absent unless the bounds of a range along it tell that.
std::optional<Range> balanced_piece(const StageFacts& facts, const Box& box, int index, Value count,
                                    Value number);

}  // namespace ricci::plan
