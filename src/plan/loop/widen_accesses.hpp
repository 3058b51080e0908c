// Makes one access of a thread's neighbouring loads or stores, where they are sure to be aligned:
//
//   a = load x[4t]; b = load x[4t + 1]; ...    becomes    v = load x[4t : 4t + 4]; a = v[0]; ...
#pragma once

#include "plan/loop/kernel.hpp"

namespace ricci::loop {

/// It takes each buffer to start at a multiple of 16 bytes. A device checks that at each launch.
Kernel widen_accesses(Kernel kernel);

}  // namespace ricci::loop
