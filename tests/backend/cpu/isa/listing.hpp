// Reads the loops of a kernel from LLVM's assembly for x86 or AArch64.
#pragma once

#include <string>
#include <vector>

namespace ricci::test {

/// Counts of instructions.
struct Listing {
  std::string text;
  /// On floats.
  int vector_arithmetic = 0;
  int scalar_arithmetic = 0;
  /// Between a single lane and memory or a general register.
  int lane_moves = 0;
  /// Of vectors.
  int spills = 0;
  int reloads = 0;
  int calls = 0;
};

Listing read_all(const std::string& assembly);
std::vector<Listing> read_innermost_loops(const std::string& assembly);

}  // namespace ricci::test
