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

  /// Counts the changes of its settings, for functions that `jit` has traced.
  std::uint64_t version = 0;

  /// Starts what is kept at zero, or lets it follow its parameter to another device or type.
  void align();
};

void require_fitting(std::string_view op, const nn::Parameters& parameters,
                     const Tensors& gradients);

/// The places of all that some optimisers keep. Their counts have places here, until
/// `store_counts`.
class State {
 public:
  using Namer = std::function<std::string(const nn::Parameter&, std::size_t position)>;

  /// Each name starts with `prefix`, and goes on with what `name_of` gives for its parameter.
  State(std::vector<Optimizer> optimizers, std::string_view prefix, const Namer& name_of);

  std::vector<nn::NamedParameter> places;

  /// With `has_own_counts` false, each parameter gets the steps of its optimiser.
  void store_counts(bool has_own_counts) const;

 private:
  std::vector<Optimizer> optimizers_;
  nn::Parameter steps_;
  nn::Parameters updates_;
};

/// Refuses a count of steps that is negative.
void require_counts(std::string_view op, std::span<const io::NamedTensor> tensors,
                    std::string_view prefix);

}  // namespace ricci::optim
