// The reducers, as operations on a state of one or two vectors.
#pragma once

#include <optional>
#include <span>

#include "ir/program.hpp"
#include "plan/loop/builder.hpp"

namespace ricci::plan {

using loop::Value;

/// `extra` is the winner's position, or the sum of exponentials relative to `value`; or absent.
struct State {
  Value value = {};
  Value extra = {};
};

struct Term {
  Value value = {};
  /// Multiplies `value` under Sum, with one rounding; may be absent.
  Value factor = {};
  /// Which lanes count; absent for all.
  Value mask = {};
  /// Under ArgMax and ArgMin.
  Value position = {};
  /// Set where `value` and `factor` are words, each of several factors.
  std::optional<Factor> words = {};
};

class Accumulator {
 public:
  Accumulator(loop::Builder& builder, ir::Reducer reducer, loop::Element value,
              loop::Element position, bool drops_nan = false)
      : builder_(builder),
        reducer_(reducer),
        value_(value),
        position_(position),
        drops_nan_(drops_nan) {}

  State identity(int lanes) const;
  /// Positions must come in ascending order.
  State add(State state, std::span<const Term> terms) const;
  /// States of a wider float type merge too.
  State merge(State a, State b) const;
  State merge_lanes(State state) const;
  Value result(State state) const;

 private:
  bool seeks_greatest() const;
  Value neutral(int lanes) const;
  Value combine(Value total, Value term) const;
  Value extreme(Value total, Value a, Value b) const;
  Value beats(Value challenger, Value holder) const;
  State add_exponentials(State state, std::span<const Value> values) const;

  loop::Builder& builder_;
  ir::Reducer reducer_;
  loop::Element value_;
  loop::Element position_;
  bool drops_nan_;
};

}  // namespace ricci::plan
