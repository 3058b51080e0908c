// The time that a stage and all under it take, for one way of cutting its box.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "plan/cpu/nest.hpp"
#include "plan/target.hpp"

namespace ricci::plan {

class BlockCost {
 public:
  BlockCost(const Nest& nest, int stage, const Target& target);

  /// By index: how many pieces there are, and the positions in each. `parts` tasks share the
  /// reduced pieces. Gives cycles on one core.
  double cycles(std::span<const double> pieces, std::span<const double> lengths,
                double parts) const;

  /// A length that grows with the block's: `fixed` plus the weighted lengths of indices, less one.
  struct Spread {
    std::vector<std::pair<int, double>> weights = {};
    double fixed = 1;
    /// The length is rounded up to a multiple of this.
    double step = 1;
    /// Bytes between neighbours.
    double stride = 0;
    double most = 0;
    /// If not 0, it is gone through in pieces of this length.
    double piece = 0;
  };

  /// The points that one stage computes for a block, or the memory that it touches.
  struct Region {
    std::vector<Spread> axes = {};
    Level level = Level::Block;
    int tensor = -1;
    double cycles_per_point = 0;
    double element_bytes = 0;
    /// Whether several stages touch it, or one of the stage's own children holds it.
    bool is_shared = false;
    /// The indices along which the stage's own tiles read the same part of it again.
    ir::IndexSet repeats = 0;
    /// As prepared panels are.
    bool is_one_run = false;
  };

  /// By index: the bytes of the stored tensors whose outermost axis it runs along.
  std::vector<double> bytes_by_outer_index() const;

 private:
  void add_work(int number, const std::vector<Reach>& reaches);
  void add_traffic(const ir::Access& access, const std::vector<Reach>& reaches, int number);
  void add_panels(int tensor, const std::vector<Reach>& reaches);
  double passes_over(const Region& region, std::span<const double> lengths) const;

  const Nest& nest_;
  int number_;
  const Stage& stage_;
  const Target& target_;
  std::vector<Region> work_;
  std::vector<Region> traffic_;
};

}  // namespace ricci::plan
