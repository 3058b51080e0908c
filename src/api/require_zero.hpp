// A check of data that a GPU need not wait for.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>

#include "ricci/tensor.hpp"

namespace ricci {

/// Refuses, now or at a GPU's next wait, unless the first of two dense I64s is 0. Checks of one
/// `name` have the same `describe`.
void require_zero(const Tensor& words, const std::string& name,
                  const std::function<std::string(std::array<std::int64_t, 2>)>& describe);

}  // namespace ricci
