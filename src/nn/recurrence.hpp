// The loop over the steps of one layer in one direction.
#pragma once

#include <optional>

#include "nn/cells.hpp"
#include "ricci/tensor.hpp"

namespace ricci::nn {

/// The floats have one type.
struct Recurrence {
  /// The input's share of the gates: (steps, batch, gates, hidden), with at least one step.
  Tensor x;
  /// (gates, hidden, hidden) and (gates, hidden).
  Tensor weight;
  std::optional<Tensor> bias;
  /// (batch, hidden). Only some cells use `c`.
  Tensor h;
  Tensor c;
  /// Bools of shape (steps, batch, 1). Where one is false, the state passes the step unchanged.
  std::optional<Tensor> is_live;
};

struct Trajectory {
  /// The state after each step: (steps, batch, hidden).
  Tensor h;
  /// After the last step.
  Tensor c;
};

Trajectory recur(const Cell& cell, const Recurrence& recurrence);

}  // namespace ricci::nn
