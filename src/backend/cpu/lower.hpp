// Loop IR to LLVM IR that needs no optimising pass.
//
//   loop k: sum = sum + a[(row + k) + 4]
//
// becomes `p = a + row` before the loop, and inside it a phi for `sum` and a load from `p + k + 4`.
// Variables turn into phis, and whatever a loop does not change is computed before it.
#pragma once

#include "backend/cpu/host.hpp"
#include "backend/cpu/llvm.hpp"
#include "backend/device.hpp"

namespace ricci::backend::cpu {

/// Adds `kernel` to `module` as a KernelFunction.
void lower(const loop::Kernel& kernel, const Host& host, LLVMModuleRef module, const char* name);

}  // namespace ricci::backend::cpu
