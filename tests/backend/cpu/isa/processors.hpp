// Processors that kernels are compiled for, whatever the machine has.
#pragma once

#include <string_view>

#include "backend/cpu/compiler.hpp"

namespace ricci::test {

/// By LLVM's name: sapphirerapids, znver4, apple-m1, neoverse-n1 or neoverse-v2.
backend::cpu::Host processor(std::string_view name);

/// The assembly of `kernel`, with LLVM's comments on loops and spills.
std::string assembly_of(const loop::Kernel& kernel, const backend::cpu::Host& host);

}  // namespace ricci::test
