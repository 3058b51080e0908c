// Named tensors into the places of those names, all or not at all.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "ricci/nn/module.hpp"

namespace ricci::nn {

std::vector<io::NamedTensor> values_of(std::span<const NamedParameter> places);

/// A place with several names needs a tensor under only one of them. `op` starts a refusal.
LoadResult load_into(std::string_view op, std::span<const NamedParameter> places,
                     std::span<const io::NamedTensor> tensors, const LoadOptions& options = {});

}  // namespace ricci::nn
