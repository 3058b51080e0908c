// Stands in for vscalefps and vscalefpd, which LLVM cannot express in older instructions.
#pragma once

#include <vector>

#include "backend/cpu/llvm.hpp"
#include "backend/cpu/symbols.hpp"

namespace ricci::test {

/// Turns each use of them into a call of one of `symbols_with_scalef()`.
void replace_scalef(LLVMModuleRef module);

std::vector<backend::cpu::Symbol> symbols_with_scalef();

}  // namespace ricci::test
