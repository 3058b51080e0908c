// A trace costs about as much as ten eager calls of small ops. So where a function of such ops
// keeps meeting new shapes, as with a cache that grows, a shape must come often to get a trace.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "api/jit/recording.hpp"

namespace ricci::capture {

/// What the traces of one function have shown. Any number of threads may use it.
class Thrift {
 public:
  void note_trace(const Recording& recording, std::span<const Operand> inputs);
  /// `calls` is how often inputs of this kind have come before.
  bool prefers_eager(std::span<const Operand> inputs, int calls) const;

 private:
  int traces_ = 0;
  /// The elements of each input of the last trace, if its ops were small.
  std::optional<Dims> small_sizes_;
  /// By how much they may grow, so that even their squares stay small.
  std::int64_t most_growth_ = 1;
};

}  // namespace ricci::capture
