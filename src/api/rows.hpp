// Scans, sorts and checks, which have no notation. These go by position, and take an axis that
// counts from the front.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "ir/program.hpp"
#include "ricci/tensor.hpp"

namespace ricci {

/// Bools and integers give `i64`.
Tensor run_scan(std::string_view op, const Tensor& x, int axis, ir::Reducer reducer);

/// The positions of the first `count` elements in sorted order.
Tensor run_sort(const Tensor& x, int axis, bool descending, std::int64_t count);

/// Refuses, now or at a GPU's next wait, unless the first of two I64s is 0. Checks of one `name`
/// have the same `describe`.
void require_zero(const Tensor& words, const std::string& name,
                  const std::function<std::string(std::array<std::int64_t, 2>)>& describe);

}  // namespace ricci
