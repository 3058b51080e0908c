// What the built-in modules share.
#pragma once

#include <cmath>
#include <optional>

#include "ricci/nn/init.hpp"
#include "ricci/nn/module.hpp"
#include "ricci/random.hpp"

namespace ricci::nn {

/// PyTorch's usual first values: uniform within `1 / sqrt(fan)` of 0.
inline Tensor drawn(const Shape& shape, std::int64_t fan) {
  const double bound = fan > 0 ? 1 / std::sqrt(static_cast<double>(fan)) : 0;
  return random::uniform(init::next_key(), shape, DType::F32, -bound, bound);
}

inline std::optional<Tensor> optional_tensor(const Module& module, std::string_view name) {
  const std::optional<Parameter> found = module.find(name);
  return found ? std::optional(found->value()) : std::nullopt;
}

/// Only where something may be dropped, so that evaluating leaves the sequence where it is.
inline std::optional<Tensor> dropout_key(const Module& module, double rate) {
  return module.training() && rate > 0 ? std::optional(module.next_key()) : std::nullopt;
}

}  // namespace ricci::nn
