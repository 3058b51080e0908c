// The time that a tile takes, on a core that issues two vector operations and two loads a cycle.
#pragma once

#include <cstdint>
#include <vector>

#include "plan/cpu/workload.hpp"
#include "plan/target.hpp"

namespace ricci::plan {

/// How many runs through memory the prefetcher follows at once.
constexpr double kFollowedStreams = 16;

enum class Packing : std::uint8_t {
  None,
  /// One element for each point of the read's indices, which serves any subscripts.
  ByIndex,
  /// One for each position of its subscripts, so that windows still overlap: a halo.
  ByAxis,
  /// By index, ahead of the kernel.
  Prepared,
};

struct TileCost {
  /// For the stage's largest box, with and without the packs.
  double cycles = 0;
  double own_cycles = 0;
  /// For each read.
  std::vector<Packing> packing = {};
};

bool fits_registers(const Workload& work, const Tile& tile, const Target& target);
/// It gives up, with `bound` for the cycles, once it is clear that they would be more.
TileCost cost_of(const Workload& work, const Tile& tile, const Target& target, double bound);

/// Whether the innermost loop jumps through more memory than the first cache holds.
bool strides_far(const Workload& work, const Tile& tile, const Use& use, const Target& target);

/// Whether a pack by axis takes all of this axis and none of its padding. It does where the loops
/// skip the padding, and the axis is so short that a halo would be mostly that.
bool packs_bare(const Workload& work, const Tile& tile, const Use& use, std::size_t axis);

/// Whether a read that is nearly contiguous along `row` can be turned in registers.
bool can_transpose(const Tile& tile);

/// Whether a reduction's lanes are far apart in its target, and it stores its rows as runs instead.
bool turns_stores(const Workload& work, const Tile& tile);
/// Whether the alternatives of the first choice are neighbours in the target, and stored together.
bool interleaves_stores(const Workload& work, const Tile& tile);

constexpr bool is_shuffled(double stride) {
  return stride != 0 && stride >= -kLargestShuffledStride && stride <= kLargestShuffledStride;
}

/// The index, if any, along which the tile takes windows from several large images. That lets it
/// skip their padding, but a block then holds a small piece of each, and much of that is halo.
int index_across_images(const Workload& work, const Tile& tile, const Target& target);

/// Whether the lanes of a `mod` take neighbouring positions, but for one jump back at most.
bool goes_round(const ir::Subscript& subscript, std::int64_t size, const Tile& tile);

/// Whether those of a `clamp` or a `reflect` take positions among as many neighbours.
bool stays_near(const ir::Subscript& subscript, std::int64_t size, const Tile& tile);

}  // namespace ricci::plan
