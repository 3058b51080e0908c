// Follows every address that a GPU plan touches, warp by warp. No data is computed.
#pragma once

#include <cstdint>

#include "plan/plan.hpp"

namespace ricci::test {

struct Accesses {
  /// One for each thread that takes part in an access.
  std::int64_t elements = 0;
  /// Those of them that came 16 bytes at a time.
  std::int64_t in_widest = 0;
  /// Of two adjacent threads in one access: all, and those at most one element apart.
  std::int64_t pairs = 0;
  std::int64_t near_pairs = 0;
  /// The distinct bytes that warps ask for, and those of the 32-byte sectors which hold them.
  std::int64_t wanted_bytes = 0;
  std::int64_t sector_bytes = 0;

  double nearness() const { return static_cast<double>(near_pairs) / static_cast<double>(pairs); }
  double sector_use() const {
    return static_cast<double>(wanted_bytes) / static_cast<double>(sector_bytes);
  }
};

struct Traffic {
  Accesses loads;
  Accesses stores;
  /// Fused multiply-adds of single threads.
  std::int64_t products = 0;
  /// Of a warp of the first group to shared arrays, and the turns that they take in 32 banks of 4
  /// bytes.
  std::int64_t shared_accesses = 0;
  std::int64_t bank_turns = 0;
};

/// A kernel whose addresses or branches depend on data is an InternalError.
Traffic trace(const plan::Plan& plan);

}  // namespace ricci::test
