// The constants of the CPU's cost model. `make fit-cpu-costs` fits them to timings.
#pragma once

#include "plan/target.hpp"

namespace ricci::plan {

/// All are positive.
struct CpuCosts {
  /// In load slots, of which a cycle has two. An aligned vector takes one.
  double broadcast = 0.6;
  double unaligned = 1.9;
  double gather_per_lane = 2.5;
  double irregular_address = 2;
  double widening = 1;
  double edge_test = 4;
  double second_cache_vector = 2;
  /// Further slots where the caches or the prefetcher serve a read badly.
  double far_stride = 3;
  double crowded_set = 3;
  double crowded_rows = 10;
  double remote_rows = 1;
  double many_streams = 1;
  /// Cycles for each slot: in a round that arithmetic binds, and as a reason to pack.
  double slot_beside_arithmetic = 0.15;
  double slot_saved = 0.35;

  /// In cycles, for the loops of a tile.
  double latency = 4;
  double round = 0.5;
  double loop = 1;
  double narrowed_loop = 6;
  double loop_exit = 10;
  double tile = 2;
  double masked_term = 1.2;
  double masked_round = 2;
  double lane_merge = 3;
  /// A factor on a round that shares no loads of its window.
  double unshared_window = 1.5;
  /// The share of its time that a tile is charged for each instruction, since it compiles slower.
  double instruction = 0.0003;

  /// In cycles, for storing a vector.
  double masked_store = 1.5;
  double trickling_store = 4;
  double scatter_per_lane = 2;
  double far_scatter_per_lane = 5;
  double turned_run = 4;
  /// For a load that overlaps a store just made, and must wait for it.
  double overlapping_load = 25;

  /// In cycles: for a pack, and for each of its vectors that is copied, transposed or kept.
  double pack = 300;
  double packed_vector = 2;
  double turned_vector = 6;
  double remote_turned_vector = 24;
  double prepared_vector = 1;

  /// In cycles: for a stage in each block, and for carrying a result from slice to slice.
  double stage = 40;
  double carried_vector = 3;
  double carried_lanes = 20;
  /// Cycles for each byte, and to start a run of bytes that the hardware has not seen coming.
  double second_cache_byte = 0.02;
  double second_cache_run = 2;
  double last_cache_byte = 0.06;
  double last_cache_run = 30;
  double memory_byte = 0.15;
  double memory_run = 100;
  /// For a byte that another core wrote last, or reads next.
  double foreign_byte = 0.15;
  /// For a byte that is read again after it has left the first cache.
  double revisited_byte = 0.002;
  /// The share of the second cache that a block can count on.
  double cache_share = 0.5;

  /// In cycles.
  double launch = 1000;
  double wake = 8000;
  double task = 150;
  /// The share of a task that runs alone, since cores do not finish together.
  double straggling = 0.25;
  /// Charged for each byte that a kernel writes, where whole programs are compared.
  double written_byte = 0.25;

  /// Factors on the time of a tile across images, of a split reduction, and of each variant of a
  /// program.
  double doubt_of_images = 1.04;
  double doubt_of_split = 1.02;
  double doubt_of_straightening = 1.075;
  double doubt_of_arranging = 0.91;
  double doubt_of_lane_layouts = 1.02;
};

inline const CpuCosts& costs_of(const Target& target) {
  static constexpr CpuCosts kFitted;
  return target.costs != nullptr ? *target.costs : kFitted;
}

}  // namespace ricci::plan
