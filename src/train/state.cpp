// What optimisers keep, as named tensors.
#include <algorithm>

#include "core/check.hpp"
#include "nn/modules/loading.hpp"
#include "ricci/ops.hpp"
#include "train/optimizer.hpp"

namespace ricci::optim {
namespace {

Tensor steps_of(const std::vector<Optimizer>& optimizers) {
  std::vector<std::int64_t> steps;
  for (const Optimizer& each : optimizers) steps.push_back(each.steps());
  return from_vector(steps);
}

State by_position(const std::vector<Optimizer>& optimizers) {
  return {optimizers, "", [](const nn::Parameter&, std::size_t n) { return std::to_string(n); }};
}

}  // namespace

State::State(std::vector<Optimizer> optimizers, std::string_view prefix, const Namer& name_of)
    : optimizers_(std::move(optimizers)), steps_(steps_of(optimizers_)) {
  if (!optimizers_.empty()) places.push_back({fmt::format("{}steps", prefix), steps_});
  for (const Optimizer& each : optimizers_) {
    Optimizer::Impl& own = each.impl();
    own.align();
    for (std::size_t n = 0; n < own.parameters.size(); ++n) {
      const std::string start =
          fmt::format("{}{}.", prefix, name_of(own.parameters[n], updates_.size()));
      for (std::size_t slot = 0; slot < own.slots.size(); ++slot)
        places.push_back({start + std::string(own.slots[slot].name), own.kept[n][slot]});
      updates_.emplace_back(from_vector<std::int64_t>({own.updates[n]}, {}));
      // Plain SGD counts for nothing, and may share its parameters with another optimiser.
      if (!own.slots.empty()) places.push_back({start + "step", updates_.back()});
      if (const auto& master = own.masters[n]) places.push_back({start + "master", *master});
    }
  }
}

void State::store_counts(bool has_own_counts) const {
  const auto steps = steps_.value().to_vector<std::int64_t>();
  auto own = updates_.begin();
  for (std::size_t n = 0; n < optimizers_.size(); ++n) {
    optimizers_[n].impl().steps = steps[n];
    for (std::int64_t& updates : optimizers_[n].impl().updates)
      updates = has_own_counts ? own++->value().item<std::int64_t>() : steps[n];
  }
}

void require_counts(std::string_view op, std::span<const io::NamedTensor> tensors,
                    std::string_view prefix) {
  for (const auto& [name, tensor] : tensors) {
    const bool is_count = name == "step" || name == fmt::format("{}steps", prefix) ||
                          (name.starts_with(prefix) && name.ends_with(".step"));
    if (is_count && any(tensor < std::int64_t{0}).item<bool>())
      fail("{}: {} is negative", op, name);
  }
}

std::vector<io::NamedTensor> Groups::state_dict() const {
  return nn::values_of(by_position(optimizers_).places);
}

void Groups::load_state_dict(std::span<const io::NamedTensor> tensors) const {
  constexpr std::string_view op = "load_state_dict";
  State state = by_position(optimizers_);
  // A master follows its parameter, so it may be left out.
  std::erase_if(state.places, [&](const nn::NamedParameter& place) {
    return place.name.ends_with(".master") &&
           std::ranges::count(tensors, place.name, &io::NamedTensor::name) == 0;
  });
  require_counts(op, tensors, "");
  nn::load_into(op, state.places, tensors);
  state.store_counts(true);
}

std::vector<io::NamedTensor> Optimizer::state_dict() const { return Groups({*this}).state_dict(); }

void Optimizer::load_state_dict(std::span<const io::NamedTensor> tensors) const {
  Groups({*this}).load_state_dict(tensors);
}

}  // namespace ricci::optim
