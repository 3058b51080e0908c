// When a stage computes its children into shared memory, and the barriers around that.
#pragma once

#include <functional>
#include <vector>

#include "plan/gpu/emit/thread_values.hpp"

namespace ricci::plan::gpu {

/// Where the box of a child starts, for a part of its parent with `lengths` positions from
/// `origins`.
std::vector<Value> begins_of(Frame& frame, int child, const std::vector<Value>& origins,
                             const Dims& lengths);

class Children {
 public:
  /// `is_repeated` says whether the stage's code stands in a loop.
  Children(const StageFacts& facts, bool is_repeated);

  bool any_move() const { return !moving_.windows.empty() || !moving_.tiles.empty(); }
  bool prefetches() const { return static_cast<bool>(slot_); }

  /// Those that all the chunks of a tile share.
  void open(const Site& first);
  /// The windows of the first chunk, if it prefetches.
  void start_chunks(const Site& first);
  /// `next` matters only if it prefetches. Its mask says whether there is such a chunk.
  void around_chunk(const Site& site, const Site& next, const std::function<void()>& use);
  void close();

 private:
  struct Set {
    std::vector<int> windows;
    std::vector<int> tiles;
  };

  void hold(int number, const Site& site, Value slot = {});
  void write(const Set& set, const Site& site, bool is_repeated);
  void write_windows(const Set& set, const Site& site);
  void write_tiles(const Set& set, const Site& site, bool is_repeated);
  void await_windows();

  const StageFacts& facts_;
  Frame& frame_;
  loop::Builder& builder_;
  bool is_repeated_;
  Set fixed_;
  Set moving_;
  /// The variable that says which slot is in use, if it prefetches.
  Value slot_;
};

}  // namespace ricci::plan::gpu
