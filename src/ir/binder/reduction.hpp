// What a statement reduces and how, and the rules that hold for each reducer.
#pragma once

#include "ir/binder/context.hpp"

namespace ricci::ir::binder {

/// Read from the text, once the target's subscripts are analysed.
struct Reduction {
  Reducer reducer = Reducer::Sum;
  IndexMask reduced = 0;
  /// The target's first subscript that is a scatter, if there is one.
  const Slot* scatter = nullptr;
  /// The compute type of the values that it combines.
  DType body_type = DType::F32;
  /// Of the reduced value.
  Type type = {};
  /// Whether the target takes several winners of Max, Min, ArgMax or ArgMin, the best first.
  bool keeps_best = false;

  /// Whether it compares u64, which the IR's reducer gets with the top bit flipped.
  bool orders_u64 = false;

  bool finds_position() const { return reducer == Reducer::ArgMax || reducer == Reducer::ArgMin; }
};

Reduction reduction_of(Context& context);

/// Whether the target's `slot` is as the second of `y[i, 2i] := ... |> _ + i`. The IR lets such an
/// index stand alone only once, so there this subscript becomes a scatter.
bool repeats_index_of_finaliser(const Context& context, const Slot& slot);

/// Refuses a sum with a term that lacks a reduced index, an `argmax` that cannot name one winner,
/// and a finaliser with an index that an element does not determine. Ranges must be known.
void require_sound(const Context& context, const Reduction& reduction);

}  // namespace ricci::ir::binder
