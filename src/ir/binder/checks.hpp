// The statements that run before a user's: they check subscripts, and measure what sizes need.
//
//   y[i,d] := E[ind[i], d]   →   (max) worst := bitxor(ind[i], INT64_MIN);  y[i,d] := ...
#pragma once

#include <cstdint>

#include "ir/binder/context.hpp"

namespace ricci::ir::binder {

/// Has the program refuse a `position` outside 0..axis.extent; the headline of `error` goes on from
/// "subscript 17". Returns false if the check sees only a recomputation of the position, which
/// rounding may set apart from the statement's own, or if it comes after a recurrence. Only the
/// points count at which `condition` holds, and at which ragged indices are within their bounds.
bool check_subscript(Context& context, ExprPtr position, Range axis,
                     const notation::Diagnostic& error, const ExprPtr& condition = nullptr);

/// One more than the greatest `position`. A negative one is refused with `error`.
std::int64_t measure_axis(Context& context, const ExprPtr& position,
                          const notation::Diagnostic& error);

/// The greatest value of an I64 expression, whose indices are not empty.
std::int64_t measure_greatest(Context& context, const Node& text, const ExprPtr& value);

}  // namespace ricci::ir::binder
