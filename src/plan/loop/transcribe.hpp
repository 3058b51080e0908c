// Writes a kernel for the CPU again, as a stretch of another. Its parameters become constants, so
// that the arithmetic of tasks and edges folds away.
#pragma once

#include <functional>
#include <span>

#include "plan/loop/builder.hpp"

namespace ricci::loop {

/// A load, a store or a prefetch.
struct Transfer {
  Op op = Op::Load;
  int buffer = 0;
  Type type;
  Value offset;
  /// Either may be absent.
  Value value;
  Value mask;
};

/// Gives the result of a load.
Value write(Builder& builder, const Transfer& transfer);

struct Surroundings {
  std::span<const std::int64_t> parameters;
  /// The number that its first scalar has in the other kernel.
  int first_scalar = 0;
  /// Is called in the place of `write`.
  std::function<Value(const Transfer&)> transfer;
};

/// `kernel` must have a single task.
void transcribe(Builder& builder, const Kernel& kernel, const Surroundings& surroundings);

}  // namespace ricci::loop
