#include "backend/cpu/compiler.hpp"

#include <llvm-c/Analysis.h>
#include <llvm-c/Target.h>

#include <llvm-c/Support.h>
#include <algorithm>
#include <cstdio>
#include <mutex>
#include <vector>

#include "backend/cpu/lower.hpp"
#include "backend/settings.hpp"
#include "core/check.hpp"

namespace ricci::backend::cpu {
namespace {

void start_llvm() {
  LLVMInitializeNativeTarget();
  LLVMInitializeNativeAsmPrinter();
}

/// The options reach only Ricci's own copy of LLVM.
void leave_out_passes(const Host& host) {
  // Turning addresses into running pointers takes a quarter of the time, and seconds in some nests.
  // It gains nothing over the order in which `lower` adds their terms.
  std::vector options = {"ricci", "-disable-lsr"};
  // The loop IR interleaves long chains of instructions. With 16 registers, LLVM's scheduler pulls
  // them apart again, which costs up to a fifth.
  if (host.target.vector_registers <= 16) options.push_back("-enable-misched=0");
  LLVMParseCommandLineOptions(static_cast<int>(options.size()), options.data(), "");
}

bool dumps_assembly() { return debug_level() >= 4; }

}  // namespace

Translation::Translation(const loop::Kernel& kernel, const Host& host, const char* name,
                         LLVMTargetMachineRef machine)
    : machine_(machine),
      context_(LLVMContextCreate()),
      module_(LLVMModuleCreateWithNameInContext("ricci", context_.get())) {
  const Owned<LLVMTargetDataRef, LLVMDisposeTargetData> layout(LLVMCreateTargetDataLayout(machine));
  LLVMSetModuleDataLayout(module(), layout.get());
  LLVMSetTarget(module(), host.triple.c_str());
  lower(kernel, host, module(), name);
}

ObjectFile Translation::generate(LLVMCodeGenFileType kind) && {
  char* message = nullptr;
  const bool is_invalid = LLVMVerifyModule(module(), LLVMReturnStatusAction, &message) != 0;
  const std::string complaint = take_message(message);
  ensure(!is_invalid, complaint.c_str());

  LLVMMemoryBufferRef output = nullptr;
  if (LLVMTargetMachineEmitToMemoryBuffer(machine_, module(), kind, &message, &output) != 0) {
    broken(take_message(message).c_str());
  }
  return ObjectFile(output);
}

TargetMachine make_target_machine(const Host& host) {
  static std::once_flag started;
  std::call_once(started, start_llvm);
  const std::string& triple = host.triple;
  LLVMTargetRef target = nullptr;
  char* message = nullptr;
  if (LLVMGetTargetFromTriple(triple.c_str(), &target, &message) != 0) {
    fail("the cpu device cannot compile for {}: {}", triple, take_message(message));
  }
  return TargetMachine(LLVMCreateTargetMachine(target, triple.c_str(), host.processor.c_str(),
                                               host.features.c_str(), LLVMCodeGenLevelLess,
                                               LLVMRelocPIC, LLVMCodeModelSmall));
}

Compiler::Compiler(const Host& host) : host_(host) {
  static std::once_flag chosen;
  std::call_once(chosen, leave_out_passes, host);
}

ObjectFile Compiler::compile(const loop::Kernel& kernel, const char* name) {
  const auto free = std::ranges::find_if(seats_, [](Seat& each) { return each.mutex.try_lock(); });
  Seat& seat = free != seats_.end() ? *free : seats_[waiters_++ % seats_.size()];
  if (free == seats_.end()) seat.mutex.lock();
  const std::lock_guard lock(seat.mutex, std::adopt_lock);
  if (!seat.machine) seat.machine = make_target_machine(host_);
  const auto generate = [&](LLVMCodeGenFileType kind) {
    return Translation(kernel, host_, name, seat.machine.get()).generate(kind);
  };
  if (dumps_assembly()) {
    const ObjectFile text = generate(LLVMAssemblyFile);
    std::fwrite(LLVMGetBufferStart(text.get()), 1, LLVMGetBufferSize(text.get()), stderr);
  }
  return generate(LLVMObjectFile);
}

}  // namespace ricci::backend::cpu
