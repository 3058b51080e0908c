// The instructions of loop IR that only compute a value, as LLVM IR. None of them starts a block.
#pragma once

#include <array>

#include "backend/cpu/emitter.hpp"

namespace ricci::backend::cpu {

/// A Constant, or any instruction from Iota to Call. Absent operands are null.
LLVMValueRef emit_arithmetic(const Emitter& out, const loop::Kernel& kernel,
                             const loop::Instruction& instruction,
                             const std::array<LLVMValueRef, 3>& operands);

}  // namespace ricci::backend::cpu
