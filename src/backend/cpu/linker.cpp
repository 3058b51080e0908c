#include "backend/cpu/linker.hpp"

#include <llvm-c/Error.h>
#include <llvm-c/Orc.h>

#include <mutex>
#include <vector>

#include "core/check.hpp"

namespace ricci::backend::cpu {
namespace {

/// Memory may have run out, or the system may forbid generated code.
void check(LLVMErrorRef error) {
  if (error == nullptr) return;
  const Owned<char*, LLVMDisposeErrorMessage> message(LLVMGetErrorMessage(error));
  fail("the cpu device could not load a kernel: {}", message.get());
}

void define_symbols(LLVMOrcLLJITRef jit, const std::vector<Symbol>& functions) {
  constexpr LLVMJITSymbolFlags kFunction = {
      LLVMJITSymbolGenericFlagsExported | LLVMJITSymbolGenericFlagsCallable, 0};
  std::vector<LLVMOrcCSymbolMapPair> symbols;
  for (const auto [name, address] : functions) {
    symbols.push_back({LLVMOrcLLJITMangleAndIntern(jit, name), {address, kFunction}});
  }
  check(LLVMOrcJITDylibDefine(LLVMOrcLLJITGetMainJITDylib(jit),
                              LLVMOrcAbsoluteSymbols(symbols.data(), symbols.size())));
}

}  // namespace

LoadedKernel::~LoadedKernel() {
  if (tracker_ != nullptr) linker_.unload(tracker_);
}

void Linker::start() {
  LLVMOrcLLJITBuilderRef builder = LLVMOrcCreateLLJITBuilder();
  // Linking needs no processor's features, which take long to read.
  Host plain;
  plain.triple = triple_;
  LLVMOrcLLJITBuilderSetJITTargetMachineBuilder(
      builder,
      LLVMOrcJITTargetMachineBuilderCreateFromTargetMachine(make_target_machine(plain).release()));
  LLVMOrcLLJITRef made = nullptr;
  check(LLVMOrcCreateLLJIT(&made, builder));
  decltype(jit_) jit(made);
  define_symbols(made, symbols_);
  jit_ = std::move(jit);
}

std::shared_ptr<LoadedKernel> Linker::load(ObjectFile object, const char* name) {
  // Made first, so that on an error it is destroyed after the lock.
  auto kernel = std::make_shared<LoadedKernel>(*this);
  const std::lock_guard lock(mutex_);
  if (!jit_) start();
  kernel->tracker_ = LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(jit_.get()));
  check(LLVMOrcLLJITAddObjectFileWithRT(jit_.get(), kernel->tracker_, object.release()));
  LLVMOrcExecutorAddress address = 0;
  check(LLVMOrcLLJITLookup(jit_.get(), &address, name));
  // NOLINTNEXTLINE(performance-no-int-to-ptr): LLVM gives the address as a number.
  kernel->function_ = reinterpret_cast<KernelFunction>(address);
  return kernel;
}

void Linker::unload(LLVMOrcResourceTrackerRef tracker) noexcept {
  const std::lock_guard lock(mutex_);
  LLVMConsumeError(LLVMOrcResourceTrackerRemove(tracker));
  LLVMOrcReleaseResourceTracker(tracker);
  LLVMOrcSymbolStringPoolClearDeadEntries(
      LLVMOrcExecutionSessionGetSymbolStringPool(LLVMOrcLLJITGetExecutionSession(jit_.get())));
}

}  // namespace ricci::backend::cpu
