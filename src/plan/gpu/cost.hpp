// How long a schedule takes, and which of its reads should go through shared memory.
#pragma once

#include <functional>
#include <vector>

#include "plan/gpu/stage_work.hpp"

namespace ricci::plan::gpu {

/// What one group asks of its core.
struct Load {
  /// Cycles of the arithmetic units, of the matrix units, of the load and store units, and of the
  /// path to memory.
  double issue = 0;
  double matrix = 0;
  double access = 0;
  double traffic = 0;
  /// Cycles in which none of those works.
  double stalls = 0;
  /// Cycles from start to end, were the core otherwise idle.
  double latency = 0;
  /// These do not grow when the work is repeated.
  double memory_bytes = 0;
  double registers = 0;
  double instructions = 0;

  void add(const Load& other, double times = 1);
  double busy() const;
};

/// What a stage has to fit into.
struct Room {
  int threads = 1;
  /// For its windows, its tree and its children.
  double memory_bytes = 0;
  /// By index: the positions that one group has.
  Dims box = {};
  /// For a child of the root: how many chunks the root has, which of the child's indices move with
  /// them, and whether it prefetches. Else there are no chunks.
  double chunks = 0;
  ir::IndexSet moving = 0;
  bool prefetches = false;
};

using ChildLoad = std::function<Load(int stage, const Room& room)>;

/// All but its memory.
Room room_of(const Stage& child, const Workload& parent, const Schedule& schedule,
             const Room& room);

/// Whether the root can load the windows of a child, which needs that to be a single tile and
/// chunk.
bool lifts_windows(const Schedule& schedule, const Room& room);

double volume_of(const Dims& box, ir::IndexSet indices);

/// `staged`, if not null, receives the clusters that should have a window.
Load load_of(const Workload& work, const Schedule& schedule, const Room& room,
             const Machine& machine, const ChildLoad& child_load,
             std::vector<Cluster>* staged = nullptr);

/// The box of a child, given the schedule and the box of its parent.
Dims box_of(const Stage& child, const Schedule& schedule, const Dims& box);

/// A guess at the load of a stage that has no schedule yet, with all that lies under it.
Load guess_load(const std::vector<Workload>& works, int stage, const Dims& box, int threads,
                const Machine& machine);

/// For so many groups of so many threads, on the whole machine.
double cycles_of(Load load, double groups, int threads, const Machine& machine);

}  // namespace ricci::plan::gpu
