// A kernel that is loaded into the process, and its grid of threads.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "mocks/memory.hpp"
#include "mocks/source.hpp"
#include "mocks/stand_ins/interface.h"

namespace ricci::mock {

/// A place in a buffer, or else bytes that were copied when the kernel was queued.
struct Argument {
  std::shared_ptr<Memory> memory = nullptr;
  std::size_t offset = 0;
  std::vector<char> bytes = {};
};

class Kernel {
 public:
  /// Throws a CompileError.
  Kernel(const HostSource& source, Dialect dialect);

  const std::vector<Parameter>& parameters() const { return parameters_; }
  int most_threads() const { return most_threads_; }
  std::size_t words_bytes() const { return loaded_->words_bytes; }
  /// What it declares.
  std::size_t shared_bytes() const {
    return has_launch_memory_ ? 0 : loaded_->shared_end - loaded_->shared_begin;
  }

  /// Takes an argument for each parameter. Throws a Misuse.
  ///
  /// A warp runs up to its next barrier before another starts, and shared memory starts poisoned.
  /// The order of threads is turned round from one group to the next, and that of groups from one
  /// launch to the next. So a missing barrier gives wrong values.
  void run(const std::vector<Argument>& arguments, unsigned groups, unsigned threads,
           std::size_t launch_bytes = 0) const;

 private:
  std::vector<Parameter> parameters_;
  int most_threads_;
  bool has_barrier_;
  bool has_launch_memory_;
  std::shared_ptr<void> library_;
  const MockKernel* loaded_ = nullptr;
};

}  // namespace ricci::mock
