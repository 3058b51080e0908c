// Which intermediates a kernel may compute for itself, and what saving their memory is worth.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/program.hpp"

namespace ricci::plan {

/// Statements are named by their positions in the program, which must outlive this.
class FusionRules {
 public:
  /// Storing an intermediate of up to `harmless_bytes` is never ruled out.
  FusionRules(const ir::Program& program, double harmless_bytes);

  bool is_intermediate(int tensor) const { return is_intermediate_[tensor]; }
  /// Whether its target need not be stored, given how many kernels read it.
  bool may_hold(int position, std::size_t kernels) const;
  /// `kernel` is the statements that one has so far, ascending.
  bool can_join(int position, const std::vector<int>& kernel) const;

  /// Whether its rounding depends on the order of its terms, and what comes of it is tested for
  /// equality, as a gradient does to find the terms that a maximum came from.
  bool needs_same_bits(int position) const;
  /// Whether it is short enough to take one term after another.
  bool can_fix_order(int position) const;

  /// How much slower holding its target may seem and still be chosen. It saves no memory where
  /// every block needs all of it.
  double allowance(int position, std::int64_t cache_bytes, bool saves_memory = true) const;
  /// A tensor of more may well not fit in memory, though the arguments and results do.
  double vast_bytes() const;

 private:
  double bytes_made(int position) const;
  bool is_vast(int position) const { return bytes_made(position) > vast_bytes(); }

  const ir::Program& program_;
  std::vector<bool> is_intermediate_;
  std::vector<bool> is_compared_;
  double harmless_bytes_;
  double visible_bytes_ = 0;
};

}  // namespace ricci::plan
