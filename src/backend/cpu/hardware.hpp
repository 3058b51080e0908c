// What the operating system says of the machine.
#pragma once

#include <cstdint>

namespace ricci::backend::cpu {

/// The CPUs of the machine, whichever of them the process may use.
int installed_cpus();

/// The CPUs that the affinity mask and a container's quota leave to the process.
int usable_cpus();

/// The size of one data cache of level 1, 2 or 3, or 0 where it is not known.
std::int64_t cache_bytes(int level);

}  // namespace ricci::backend::cpu
