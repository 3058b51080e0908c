// What the cost of a stage depends on, whatever its schedule.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <vector>

#include "plan/gpu/link.hpp"
#include "plan/gpu/machine.hpp"

namespace ricci::plan::gpu {

struct Stride {
  int index = 0;
  double bytes = 0;
};

/// Accesses to one tensor that move together.
struct Use {
  Cluster cluster = {};
  ir::IndexSet indices = 0;
  double element_bytes = 4;
  /// In a register, and at most in shared memory.
  double held_bytes = 4;
  /// Of a stored tensor: those that are not 0, in ascending order.
  std::vector<Stride> strides = {};
  Vector vector = {};
  /// The indices that step along the vector's axis, one element at a time.
  ir::IndexSet along = 0;
  bool is_held = false;
  std::optional<std::vector<Reach>> window = {};
};

/// The instructions of the nodes that depend on just these indices.
struct Arithmetic {
  ir::IndexSet indices = 0;
  double instructions = 0;
};

/// A sum whose terms a matrix instruction can take.
struct Product {
  const MatrixInstruction* instruction = nullptr;
  /// Of each factor: its place among the reads, the kept indices that the other lacks, and the
  /// indices along which its elements could be neighbours in shared memory.
  std::array<int, 2> reads = {};
  std::array<ir::IndexSet, 2> own = {};
  std::array<ir::IndexSet, 2> alone = {};
  /// The reduced indices that both have.
  ir::IndexSet depth = 0;
};

struct Workload {
  Workload(const Nest& nest, int number, const Machine& machine);

  const Nest& nest;
  int number;
  ir::IndexSet kept;
  ir::IndexSet reduced;
  /// By index: its extent, or the usual length of its ragged range.
  Dims lengths;
  bool is_ragged = false;
  /// The kept indices along which such ranges differ, so that a thread takes one position.
  ir::IndexSet owners = 0;
  /// Whether some of `lengths` are such usual ones.
  bool has_short_ranges = false;
  bool rounds_by_order = false;
  std::vector<Use> reads;
  Use target;
  std::vector<Arithmetic> arithmetic;
  /// The 32-bit registers that one accumulator takes.
  int state_words = 1;
  std::optional<Product> product;
  /// The stages of which it is the parent.
  std::vector<int> children;

  const Stage& stage() const { return nest.stages[number]; }
  /// Null unless this is the root of a nest that has one.
  const RunningMaximum* running() const {
    return number == 0 && nest.running ? &*nest.running : nullptr;
  }
};

/// The bytes, in whole units, that an access touches as each index takes `count(index)` positions,
/// `step(index)` apart.
template <typename Count, typename Step>
double touched_bytes(const Use& use, double unit, const Count& count, const Step& step) {
  double run = use.element_bytes;
  double runs = 1;
  // Indices that meet in a subscript lengthen one row of runs, and do not multiply.
  Stride row;
  double row_length = 1;
  for (const auto& [index, bytes] : use.strides) {
    const double more = static_cast<double>(count(index)) - 1;
    const double distance = bytes * step(index);
    if (more <= 0) continue;
    if (row.bytes == 0 && distance <= std::max(run, unit)) {
      run += distance * more;
    } else if (distance <= row.bytes * row_length && distance >= row.bytes) {
      row_length += distance / row.bytes * more;
    } else {
      runs *= row_length;
      row = {index, distance};
      row_length = more + 1;
    }
  }
  return runs * row_length * std::ceil(run / unit) * unit;
}

}  // namespace ricci::plan::gpu
