#pragma once

#include <cstdint>

namespace ricci::plan {

/// What the planner knows of a device. It never holds the number of threads in use, so a plan, and
/// with it every bit of a result, does not depend on that.
struct Target {
  /// Runs statements as they are, with no planning.
  bool interprets = false;
  int vector_bytes = 16;
  int vector_registers = 16;
  /// Whether masks have registers of their own, which makes masked loads and stores free.
  bool has_masks = false;
  bool has_fma = true;
  /// Whether `loop::Op::Scale` is one instruction.
  bool has_scale = false;
  int cores = 1;
  /// Per core.
  std::int64_t l1_bytes = 32 << 10;
  std::int64_t l2_bytes = 512 << 10;
  /// Shared.
  std::int64_t l3_bytes = 8 << 20;
};

}  // namespace ricci::plan
