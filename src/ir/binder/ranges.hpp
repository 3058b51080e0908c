// Gives every index its range: the stated ones first, then the others in rounds.
//
//   C[i] := A[i+j] * K[j],  A on 0:10, K on -2:3   →   round 1: j in -2:3;  round 2: i in 2:8
#pragma once

#include "ir/binder/context.hpp"

namespace ricci::ir::binder {

/// A ragged index that stands in no affine subscript is left without one.
void infer_ranges(Context& context);

/// The values that the subscript may take: its axis, widened by any padding. It has `widths`.
Range allowed_range(const Context& context, const Use& use, const Slot& slot);

}  // namespace ricci::ir::binder
