// The constants of the GPU's cost model. `scripts/fit_gpu_costs.py` fits them to recorded timings.
#pragma once

namespace ricci::plan {

/// Times are in cycles of one core, and work is in instructions of one thread. All are positive.
struct GpuCosts {
  double launch = 5000;
  double start_of_group = 24;
  /// Of the device's memory.
  double latency = 500;
  double barrier = 30;
  /// The share of a loop's loads that wait that long, and the least share of a prefetch that does.
  double share_of_misses = 0.5;
  double share_of_prefetch = 0.1;
  /// The share of the wait for a chunk, where it is not prefetched, in which the core idles.
  double share_of_stall = 0.25;

  /// For each core while all draw at once: from the device's memory at best, from it in a kernel's
  /// own order, and from the second cache. Then what one core can draw alone.
  double peak_bytes_per_cycle = 12;
  double bytes_per_cycle = 8;
  double cached_bytes_per_cycle = 24;
  double lone_bytes_per_cycle = 48;

  double warps_issued_per_cycle = 4;
  /// Of the load and store units, for a warp's access to the device's memory, beside its lines.
  double global_access = 2;
  /// Of the matrix units, for one instruction.
  double matrix_product = 1.75;

  /// For a round of a loop, a chunk, a group's position along one index, a subscript with an edge,
  /// an access to the device's memory, a run of a window, and a level of a tree.
  double loop = 4;
  double chunk = 12;
  double finding_place = 6;
  double edge = 3;
  double address = 3;
  double window_run = 6;
  double tree_level = 4;
  /// For a term of these reducers, and for a score with the library's exponential or the quick one.
  double extreme_term = 3;
  double position_term = 4;
  double logsumexp_term = 22;
  double score = 20;
  double quick_score = 6;
  /// A core runs about so many instructions while it moves one element.
  double instructions_per_element = 40;

  /// What any kernel takes, and the most that a thread should, without matrix instructions and
  /// with.
  double spare_registers = 24;
  double most_registers = 168;
  double most_matrix_registers = 200;
  double long_code = 2000;
  /// Factors on the time of a split reduction, and of reading rows again rather than holding them.
  double doubt_of_split = 1.15;
  double doubt_of_rereading = 1.25;
  /// The share of a generated product's time that a vendor's library takes, without matrix
  /// instructions and with.
  double library = 0.8;
  double library_on_matrices = 0.6;
};

}  // namespace ricci::plan
