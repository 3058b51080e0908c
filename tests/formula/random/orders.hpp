// The families of formulas whose elements depend on one another. All their values are exact.
#pragma once

#include "formula/random/draft.hpp"

namespace ricci::test {

/// One to three statements that read one another along one index or two.
void recurrences(Draft& draft);

void best(Draft& draft);

}  // namespace ricci::test
