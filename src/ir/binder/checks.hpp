// The statements that run before a user's: they check subscripts, and measure what sizes need.
//
//   y[i,d] := E[ind[i], d]   →   (max) worst := bitxor(ind[i], INT64_MIN);  y[i,d] := ...
#pragma once

#include <cstdint>

#include "ir/binder/context.hpp"

namespace ricci::ir::binder {

/// Has the program refuse a `position` outside 0..axis.extent; the headline of `error` goes on from
/// "subscript 17". Returns false if the check sees only a recomputation of the position, which
/// rounding may set apart from the statement's own, or if it comes after a recurrence.
bool check_subscript(Context& context, const ExprPtr& position, Range axis,
                     const notation::Diagnostic& error);

/// One more than the greatest `position`. A negative one is refused with `error`.
std::int64_t measure_axis(Context& context, const ExprPtr& position,
                          const notation::Diagnostic& error);

/// The value of an I64 expression that holds no index.
std::int64_t measure_scalar(Context& context, const Node& text, const ExprPtr& value);

}  // namespace ricci::ir::binder
