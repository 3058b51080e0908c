// Loop IR to LLVM IR that needs no optimising pass.
//
//   loop k: sum = sum + a[(row + k) + 4]
//
// becomes `p = a + row` before the loop, and inside it a phi for `sum` and a load from `p + k + 4`.
// Variables turn into phis, and whatever a loop does not change is computed before it.
#pragma once

#include <atomic>
#include <cstdint>

#include "backend/cpu/host.hpp"
#include "backend/cpu/llvm.hpp"
#include "backend/device.hpp"

namespace ricci::backend::cpu {

/// Runs one task. Only a kernel that stops on request reads `is_stopped`.
using KernelFunction = void (*)(const Address* buffers, const std::int64_t* parameters,
                                const double* scalars, void* scratch, std::int64_t task,
                                const std::atomic<bool>* is_stopped);

/// Adds `kernel` to `module` as a KernelFunction.
void lower(const loop::Kernel& kernel, const Host& host, LLVMModuleRef module, const char* name);

}  // namespace ricci::backend::cpu
