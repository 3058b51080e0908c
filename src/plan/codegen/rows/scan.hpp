// A scan. A row that is too long for one task is cut into chunks, and takes three stages:
//
//   totals[c]  := the reduction of chunk c
//   carries    := the scan of totals, planned in the same way
//   y[chunk c] := the scan of chunk c, from carries[c-1]
#pragma once

#include <cstdint>
#include <vector>

#include "plan/codegen/rows/monoid.hpp"
#include "plan/codegen/rows/writer.hpp"

namespace ricci::plan::rows {

/// Below this length, a row is not worth a vector of its own.
constexpr std::int64_t kShortRow = 16;

/// One kernel of a scan. States lie in one operand for each of their parts.
struct ScanPass {
  Monoid monoid;
  Rows rows;
  /// The term and the factor, or states.
  std::vector<Operand> inputs;
  /// The target, or states.
  std::vector<Operand> outputs;
  /// Whether it reads and writes states. Totals are states in any case.
  bool is_of_states = false;
  /// Whether lanes or threads lie side by side on neighbouring rows, rather than along one.
  bool runs_across = false;
  /// The length of a chunk, and how many of each row it takes.
  std::int64_t chunk = 0;
  std::int64_t chunks = 1;
  /// Whether it writes only the total of each chunk. These chunks are all full.
  bool gives_totals = false;
  /// Empty where each chunk starts afresh.
  std::vector<Operand> carries = {};
};

/// The elements that one instruction takes.
struct Site {
  Row row;
  /// Of the first lane.
  Value position;
  int lanes = 1;
  Value mask = {};
};

State load_state(Writer& writer, const ScanPass& pass, const Site& site);
void store_state(Writer& writer, const ScanPass& pass, const Site& site, const State& state);
/// The state before the chunk whose number is `site.position`.
State load_carry(Writer& writer, const ScanPass& pass, const Site& site);

/// What a target supplies.
struct ScanKernels {
  std::int64_t (*chunk)(const Draft&, const ScanPass&);
  void (*write)(const Draft&, Writer&, const ScanPass&);
};

void add_scan(Draft& draft, ir::Statement statement, Scan scan);

}  // namespace ricci::plan::rows
