// Loads and stores of vectors whose lanes lie anywhere, by the cheapest means that fits.
#pragma once

#include <optional>
#include <vector>

#include "plan/cpu/emit/frame.hpp"

namespace ricci::plan {

/// Lane n lies at `offset + shift + n × stride + scattered[n]`.
struct Address {
  const Place* place = nullptr;
  int lanes = 1;
  Value offset = {};
  /// The part that differs among the points of a tile, and never between tiles.
  Value shift = {};
  Value stride = {};
  Value scattered = {};
  /// The lanes that take part; absent for all.
  Value mask = {};

  /// Where a run goes round the end of an axis: the first lane that has, and how far back that
  /// lies.
  Value lap_lane = {};
  Value lap = {};

  /// Where `scattered` keeps all lanes within one run that lies inside the tensor: its start.
  Value near = {};

  /// Whether, with every lane off, it may lie far outside the tensor.
  bool may_stray = false;

  /// Where each lane takes one field of a record that is `stride` long, as a part of a complex
  /// number is: which field. Loads then take whole records, and so serve the other fields too.
  std::optional<int> field = {};

  Value first() const;
  /// Whether `load` would fetch each lane on its own.
  bool needs_gather() const;
};

Value load(const Address& address);

/// The vectors at `address`, `step` elements further, twice that, and so on. `count` is a power of
/// two up to the lanes. The address is neither scattered nor masked.
std::vector<Value> load_transposed(const Address& address, int count, int step);

enum class Caching : bool { Keep, Bypass };
void store(const Address& address, Value value, Caching caching = Caching::Keep);

/// The reverse of `load_transposed`, with a step of 1 and for any number of vectors.
void store_transposed(const Address& address, std::vector<Value> vectors);

/// Stores the first `count` lanes with no mask, as two runs that overlap. The stride is 1.
void store_first(const Address& address, Value value, int count);

}  // namespace ricci::plan
