// Scans, sorts and checks, which have no notation. These go by position, take an axis that counts
// from the front, and put nothing on a tape.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "ir/program.hpp"
#include "ricci/tensor.hpp"

namespace ricci {

struct ScanRequest {
  int axis = 0;
  ir::Reducer reducer = ir::Reducer::Sum;
  /// Whether it runs from the end of the axis to its start.
  bool is_reversed = false;
};

/// Bools and integers give `i64`. With `links`, which are one shorter than `x` on the axis, a sum
/// is multiplied by link i as it passes between positions i and i + 1.
Tensor run_scan(const Tensor& x, const ScanRequest& request,
                const std::optional<Tensor>& links = {});

/// The positions of the first `count` elements in sorted order.
Tensor run_sort(const Tensor& x, int axis, bool descending, std::int64_t count);

/// Refuses, now or at a GPU's next wait, unless the first of two I64s is 0. Checks of one `name`
/// have the same `describe`.
void require_zero(const Tensor& words, const std::string& name,
                  const std::function<std::string(std::array<std::int64_t, 2>)>& describe);

}  // namespace ricci
