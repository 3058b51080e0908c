// Makes one kernel of a loop whose rounds each run a few short ones. Launching those would take
// longer than their work.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "plan/loop/builder.hpp"

namespace ricci::loop {

struct Rounds {
  struct Memory {
    std::int64_t bytes = 0;
    /// How many bytes further it lies in each round.
    std::int64_t advance = 0;
    /// Whether only a round that writes it reads it, so that it needs no buffer.
    bool is_temporary = false;
    bool may_overlap_another = false;
  };

  struct Place {
    int memory = -1;
    std::int64_t byte_offset = 0;
  };

  /// The loop ends unless the first I64 of `memory` is from `least` to `most`.
  struct Guard {
    int memory = -1;
    std::int64_t least = 0;
    std::int64_t most = 0;
  };

  /// A kernel of one task.
  struct Piece {
    const Kernel* kernel = nullptr;
    std::vector<Place> buffers;
    Place scratch;
    std::span<const std::int64_t> parameters;
    int first_scalar = 0;
    std::optional<Guard> guard = {};
  };

  std::int64_t count = 0;
  std::vector<Memory> memories = {};
  std::vector<Piece> pieces = {};
};

struct JoinedRounds {
  /// Its buffers are the memories.
  Builder::Result code;
  std::int64_t scratch_bytes = 0;
};

/// Absent if some memory moves by a part of the elements that a kernel takes from it.
std::optional<JoinedRounds> join(const Rounds& rounds, const plan::Target& target);

}  // namespace ricci::loop
