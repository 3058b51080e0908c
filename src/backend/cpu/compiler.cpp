#include "backend/cpu/compiler.hpp"

#include <llvm-c/Analysis.h>
#include <llvm-c/Target.h>

#include <llvm-c/Support.h>
#include <algorithm>
#include <array>
#include <cstdio>
#include <mutex>

#include "backend/cpu/lower.hpp"
#include "backend/settings.hpp"
#include "core/check.hpp"

namespace ricci::backend::cpu {
namespace {

/// The options reach only Ricci's own copy of LLVM.
void start_llvm() {
  LLVMInitializeNativeTarget();
  LLVMInitializeNativeAsmPrinter();
  const std::array options = {
      "ricci",
      // Turning addresses into running pointers takes a quarter of the time, and seconds in some
      // nests. It gains nothing over the order in which `lower` adds their terms.
      "-disable-lsr",
      // The loop IR interleaves long chains, and keeps a tile's loads next to their uses. The
      // scheduler undoes both, which costs up to a fifth.
      "-enable-misched=0"};
  LLVMParseCommandLineOptions(options.size(), options.data(), "");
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
