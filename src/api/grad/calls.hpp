#pragma once

#include "api/formula/launch.hpp"

namespace ricci::tape {

/// Launches the call, and puts it on every tape that traces one of its arguments.
Tensors record_call(const Call& call);

}  // namespace ricci::tape
