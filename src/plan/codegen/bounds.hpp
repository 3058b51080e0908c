// What can be said at run time about a whole box of points.
#pragma once

#include <functional>
#include <vector>

#include "ir/expr.hpp"
#include "plan/loop/builder.hpp"
#include "plan/passes/ragged.hpp"

namespace ricci::plan {

using loop::Value;

/// The positions from `begin` up to `end`.
struct Range {
  Value begin = {};
  Value end = {};
};

/// By index.
using Box = std::vector<Range>;

/// Either may be absent, for true.
Value both(Value a, Value b);

/// The least position of `terms` over the box, and one past the greatest.
Range range_over(loop::Builder& builder, const std::vector<ir::Affine::Term>& terms,
                 const Box& box);

enum class Where : bool { Somewhere, Throughout };

/// Whether each of the constraints holds in the box.
Value holds(loop::Builder& builder, const std::vector<ir::Affine>& constraints, const Box& box,
            Where where);

/// The part of an index's range in which those of the constraints that name it hold.
Range narrowed(loop::Builder& builder, const std::vector<ir::Affine>& constraints, int index,
               const Box& box, Where where = Where::Somewhere);

/// Gives the value of a limit, and is told whether that is an end.
using Limits = std::function<Value(const ir::ExprPtr& limit, bool is_end)>;

/// The part of a range of I64s that lies between the bounds.
Range narrowed(const RaggedRange& bounds, Range range, const Limits& limits);

}  // namespace ricci::plan
