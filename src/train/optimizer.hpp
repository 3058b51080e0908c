// What an optimiser holds.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ricci/formula.hpp"
#include "ricci/optim.hpp"

namespace ricci::optim {

/// A tensor that an optimiser keeps for each parameter.
struct Slot {
  /// PyTorch's, for checkpoints.
  std::string_view name;
  std::string_view name_in_formula;
};

struct Optimizer::Impl {
  std::string_view op;
  nn::Parameters parameters;
  Schedule rate;
  /// Updates the parameter `p` from its gradient `g`, at the rate `lr`.
  std::string formula = {};
  std::vector<Slot> slots = {};
  /// The formula's other numbers, after so many steps.
  std::function<std::vector<Argument>(std::int64_t)> numbers = {};

  std::int64_t steps = 0;
  /// By parameter: the steps in which it had a gradient.
  std::vector<std::int64_t> updates = {};
  /// By parameter, and then by slot.
  std::vector<nn::Parameters> kept = {};
  /// By parameter: for one of 16 bits, its values in F32, in which small steps add up.
  std::vector<std::optional<nn::Parameter>> masters = {};

  /// Starts what is kept at zero, or lets it follow its parameter to another device or type.
  void align();
};

}  // namespace ricci::optim
