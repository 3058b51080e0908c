// What can be said at run time about a whole box of points.
#pragma once

#include <vector>

#include "plan/emit/evaluator.hpp"

namespace ricci::plan {

/// The least position of `terms` over the box, and one past the greatest.
Range range_over(loop::Builder& builder, const std::vector<ir::Affine::Term>& terms,
                 const Box& box);

/// Whether every affine subscript with an edge stays inside its axis throughout the box, in the
/// body, the filter and the target, and the filter's constraints hold too. Absent if there is no
/// such subscript.
Value is_interior(const StageFacts& facts, const Box& box);

enum class Where : bool { Somewhere, Throughout };

/// Whether each of the constraints holds in the box.
Value holds(loop::Builder& builder, const std::vector<ir::Affine>& constraints, const Box& box,
            Where where);

/// The part of an index's range in which those of the constraints that name it hold.
Range narrowed(loop::Builder& builder, const std::vector<ir::Affine>& constraints, int index,
               const Box& box, Where where = Where::Somewhere);

}  // namespace ricci::plan
