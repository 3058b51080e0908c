// Families whose statements the planner first rewrites. All their values are exact.
#pragma once

#include "formula/random/draft.hpp"

namespace ricci::test {

/// A range whose bounds are running, arbitrary, one-sided or affine.
void ragged(Draft& draft);

/// Complex intermediates between real inputs and a real result.
void complex_numbers(Draft& draft);

/// A table of pairs that is gathered from, and reduced along both its axes.
void tables(Draft& draft);

}  // namespace ricci::test
