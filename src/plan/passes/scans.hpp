// h[t] := (h[pad(t-1)] + x[t]) / 2
//
// is linear in its state, so stretches of t can be done apart and then joined. It becomes
//
// factor := 1 / 2;  term[t] := x[t] / 2;  h[t] := h[pad(t-1)] * factor + term[t]
#pragma once

#include <optional>
#include <vector>

#include "ir/program.hpp"

namespace ricci::plan {

/// Each position of `index` gets the reduction of the terms up to there.
struct Scan {
  int index = 0;
  bool is_reversed = false;
  /// Sum, Product, Max or Min.
  ir::Reducer reducer = ir::Reducer::Sum;
  ir::ExprPtr term = nullptr;
  /// Under Sum, unless it is null: the total so far is multiplied by it before the term is added.
  /// The first position has none, and 0 beats an infinity and a NaN.
  ir::ExprPtr factor = nullptr;
};

/// Absent unless the statement is a whole loop, whose term and factor are plain reads.
std::optional<Scan> as_scan(const std::vector<ir::TensorInfo>& tensors,
                            const ir::Statement& statement);

}  // namespace ricci::plan
