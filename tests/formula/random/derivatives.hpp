#pragma once

#include <string>

#include "formula/random/case.hpp"

namespace ricci::test {

/// Checks the case's gradients in `f64`, on values of its own: against differences up to the second
/// order, against `reference`, against their own text, and on several numbers of threads.
/// Says what is wrong, or nothing.
std::string check_derivatives(const Case& example);

}  // namespace ricci::test
