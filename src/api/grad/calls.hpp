#pragma once

#include <functional>

#include "api/formula/routine.hpp"
#include "ricci/grad.hpp"

namespace ricci::tape {

/// Calls `run`, which gives the routine's results, and puts the call on every tape that traces one
/// of its arguments.
Tensors record_call(const std::shared_ptr<const Routine>& routine,
                    std::span<const Argument> arguments, const std::function<Tensors()>& run);

}  // namespace ricci::tape
