// Loop IR to machine code, as an object file in memory.
#pragma once

#include <llvm-c/TargetMachine.h>

#include <array>
#include <atomic>

#include "backend/cpu/host.hpp"
#include "backend/cpu/llvm.hpp"
#include "core/fork_safe_mutex.hpp"
#include "plan/loop/kernel.hpp"

namespace ricci::backend::cpu {

using ObjectFile = Owned<LLVMMemoryBufferRef, LLVMDisposeMemoryBuffer>;
using TargetMachine = Owned<LLVMTargetMachineRef, LLVMDisposeTargetMachine>;

TargetMachine make_target_machine(const Host& host);

/// A kernel in LLVM's IR, as the KernelFunction `name`.
class Translation {
 public:
  Translation(const loop::Kernel& kernel, const Host& host, const char* name,
              LLVMTargetMachineRef machine);

  LLVMModuleRef module() const { return module_.get(); }
  /// Machine code, or its assembly.
  ObjectFile generate(LLVMCodeGenFileType kind) &&;

 private:
  LLVMTargetMachineRef machine_;
  /// A context never frees its constants, so each kernel has its own.
  Owned<LLVMContextRef, LLVMContextDispose> context_;
  Owned<LLVMModuleRef, LLVMDisposeModule> module_;
};

class Compiler {
 public:
  explicit Compiler(const Host& host) : host_(host) {}

  /// Defines the KernelFunction `name`. Several threads may compile at once.
  ObjectFile compile(const loop::Kernel& kernel, const char* name);

 private:
  /// A target machine serves one thread at a time, and is slow to make.
  struct Seat {
    ForkSafeMutex mutex;
    TargetMachine machine;
  };

  const Host& host_;
  std::array<Seat, 16> seats_;
  std::atomic<unsigned> waiters_ = 0;
};

}  // namespace ricci::backend::cpu
