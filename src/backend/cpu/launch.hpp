// Runs a kernel's tasks, until they are done or the caller is interrupted.
#pragma once

#include "backend/cpu/lower.hpp"

namespace ricci::backend::cpu {

void run_kernel(KernelFunction function, const Launch& launch);

}  // namespace ricci::backend::cpu
