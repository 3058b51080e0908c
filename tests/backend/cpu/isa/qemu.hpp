// The test's end of protocol.hpp.
#pragma once

#include <mutex>
#include <vector>

#include "backend/cpu/lower.hpp"
#include "backend/cpu/symbols.hpp"

namespace ricci::test {

/// A runner, which ends with the process.
class Qemu {
 public:
  explicit Qemu(bool has_sve);

  /// At the runner's addresses.
  const std::vector<backend::cpu::Symbol>& symbols() const { return symbols_; }
  /// Runs the tasks of `function`, which is AArch64 code, one after another.
  void run(backend::cpu::KernelFunction function, const backend::Launch& launch);

 private:
  std::mutex mutex_;
  int socket_ = -1;
  std::vector<backend::cpu::Symbol> symbols_ = backend::cpu::runtime_symbols();
};

}  // namespace ricci::test
