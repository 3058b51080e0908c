// Loads object files into the process, and unloads them.
#pragma once

#include <llvm-c/LLJIT.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "backend/cpu/compiler.hpp"
#include "backend/cpu/lower.hpp"
#include "backend/cpu/symbols.hpp"

namespace ricci::backend::cpu {

class Linker;

/// Holds its code in memory. Destroying it takes the linker's ForkSafeMutex.
class LoadedKernel final : public Kernel {
 public:
  explicit LoadedKernel(Linker& linker) : linker_(linker) {}
  ~LoadedKernel() override;
  LoadedKernel(const LoadedKernel&) = delete;
  LoadedKernel& operator=(const LoadedKernel&) = delete;

  KernelFunction function() const { return function_; }

 private:
  friend class Linker;
  Linker& linker_;
  LLVMOrcResourceTrackerRef tracker_ = nullptr;
  KernelFunction function_ = nullptr;
};

/// It must outlive its kernels. Any thread may call it.
class Linker {
 public:
  Linker(std::string triple, std::vector<Symbol> symbols)
      : triple_(std::move(triple)), symbols_(std::move(symbols)) {}

  /// No other loaded kernel may have this `name`.
  std::shared_ptr<LoadedKernel> load(ObjectFile object, const char* name);

 private:
  friend class LoadedKernel;
  void start();
  void unload(LLVMOrcResourceTrackerRef tracker) noexcept;

  std::string triple_;
  std::vector<Symbol> symbols_;
  ForkSafeMutex mutex_;
  Owned<LLVMOrcLLJITRef, LLVMOrcDisposeLLJIT> jit_;
};

}  // namespace ricci::backend::cpu
