// A pack of weights that seldom change is made ahead of its kernel, all panels at once, so that the
// runtime can keep it from call to call:
//
//   panels[p, k, lane] := W[16p + lane, k]
//
// The last panel moves back to end with its range, as the last tile does.
#pragma once

#include <string>
#include <vector>

#include "plan/cpu/nest.hpp"

namespace ricci::plan {

struct Preparation {
  std::vector<ir::Statement> statements;
  /// See `Step::preparation`.
  std::string key;
  /// The positions after the last whole panel.
  std::int64_t left_over = 0;
};

/// Adds a tensor for each pack that `is_prepared`, and has the nest read that.
std::vector<Preparation> prepare_packs(Nest& nest, std::vector<ir::TensorInfo>& tensors);

}  // namespace ricci::plan
