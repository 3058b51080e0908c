// Loads and stores as LLVM IR. An address is one pointer, or a vector of them with one per lane.
#pragma once

#include "backend/cpu/emitter.hpp"

namespace ricci::backend::cpu {

/// `mask` may be null.
LLVMValueRef emit_load(const Emitter& out, loop::Type type, LLVMValueRef address,
                       LLVMValueRef mask);
void emit_store(const Emitter& out, loop::Type type, LLVMValueRef address, LLVMValueRef value,
                LLVMValueRef mask);

void emit_stream_store(const Emitter& out, loop::Type type, LLVMValueRef address,
                       LLVMValueRef value);
/// Makes the streamed stores visible to other threads.
void emit_stream_fence(const Emitter& out);

/// Emits no instruction. LLVM would move up to four neighbouring loads to the place of the first,
/// which spills a tile that needs all of 16 registers.
void keep_loads_apart(const Emitter& out);

void emit_prefetch(const Emitter& out, LLVMValueRef address, bool is_for_writing);

}  // namespace ricci::backend::cpu
