// The families of formulas whose statements a planner may fuse.
#pragma once

#include "formula/random/draft.hpp"

namespace ricci::test {

/// Statements that read and write each other's targets at random.
void chain(Draft& draft);

/// Softmax and the norms: rows are reduced, and read again.
void rows(Draft& draft);

/// A matrix of distances or products that goes straight into a reducer.
void distances(Draft& draft);

void attention(Draft& draft);

}  // namespace ricci::test
