#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "plan/matrix_instruction.hpp"

namespace ricci::plan {

struct CpuCosts;
struct GpuCosts;

/// The limits of a GPU, whose threads run in groups that share a small memory.
struct GroupLimits {
  /// The most in a group; 0 for a target that is no GPU.
  int threads = 0;
  /// How many neighbours run in step, and so load together.
  int warp = 32;
  std::int64_t memory_bytes = 32 << 10;
  /// The most tensors that a kernel takes; 8 at least.
  int buffers = 30;
  /// What the groups that run on one core at a time have between them.
  std::int64_t core_memory_bytes = 64 << 10;
  /// Whether it has `loop::Op::Exchange`, and `loop::Op::CopyAhead`.
  bool has_shuffles = false;
  bool copies_ahead = false;
  /// Whether it has `loop::Function::Minimum` and `Maximum` for F32.
  bool has_extremes = false;
  /// Null for those that the library was built with.
  const GpuCosts* costs = nullptr;
};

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
  bool has_f64 = true;
  /// On a GPU, its compute units.
  int cores = 1;
  /// Per core.
  std::int64_t l1_bytes = 32 << 10;
  std::int64_t l2_bytes = 512 << 10;
  /// Shared.
  std::int64_t l3_bytes = 8 << 20;
  /// Null for those that the library was built with.
  const CpuCosts* costs = nullptr;
  GroupLimits group = {};
  /// The best first. On a GPU, with them come `loop::Op::Vote`, `Factors` and `LoadFragments`.
  std::span<const MatrixInstruction> matrices = {};
  /// Whether the caller lets products round their F32 factors to TF32.
  bool allows_tf32 = false;
  /// Whether it runs a `LibraryProduct`.
  bool has_library_products = false;
  /// For tests: small cases get the plans of large ones.
  bool is_tiny = false;

  bool is_gpu() const { return group.threads > 0; }
  bool has_bf16_tensor_cores() const {
    return is_gpu() && std::ranges::count(matrices, Factor::BF16, &MatrixInstruction::factor) > 0;
  }
};

}  // namespace ricci::plan
