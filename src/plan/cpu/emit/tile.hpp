// One tile of a stage, from its first load to its last store.
#pragma once

#include <vector>

#include "plan/cpu/emit/evaluator.hpp"

namespace ricci::plan {

/// Where the tiles of a block keep their states between slices.
struct Carry {
  /// Offsets into scratch memory, for the two words of a state. Absent with a single slice.
  Value values = {};
  Value extras = {};
  loop::Element value_type = loop::Element::F32;
  loop::Element extra_type = loop::Element::F32;
  /// A variable: how many elements the tiles before this one have.
  Value used = {};
  Value is_first = {};
  Value is_last = {};
};

/// Where a member of a sweep stands among the slices that the sweep cuts its reduction into, and
/// among the blocks whose reductions are under way together.
struct Turn {
  std::int64_t slices = 1;
  Value is_first = {};
  Value is_last = {};
  std::int64_t blocks = 1;
  Value block = {};
};

/// Takes scratch memory for the largest block of a stage that has several slices.
Carry reserve_carry(const StageFacts& facts, const Turn& turn);

/// Whether the stage's stores go around the caches.
enum class Streaming : std::uint8_t {
  No,
  Aligned,
  /// Rows start anywhere in a line, so tiles must cover only the whole lines of each.
  BetweenFringes,
};
Streaming streaming_of(const StageFacts& facts);

/// The first vector of a range of the column index, or all of it if it is shorter.
void emit_fringe(const StageFacts& facts, const Box& box, const std::vector<Value>& fresh);

/// `box` has the tile's ranges and the slice's. A tile that moved back to fit overlaps the one
/// before it, and `fresh` says by index where its own part begins.
void emit_tile(const StageFacts& facts, const Box& box, const std::vector<Value>& fresh,
               const Carry& carry);

}  // namespace ricci::plan
