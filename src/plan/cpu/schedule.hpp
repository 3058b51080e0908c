#pragma once

#include <vector>

#include "plan/cpu/nest.hpp"
#include "plan/target.hpp"

namespace ricci::plan {

/// Positions among a kernel's statements.
struct Roles {
  std::vector<int> riders = {};
  /// See `Stage::is_stored`.
  std::vector<int> stored = {};
};

/// Chooses tiles, packs and blocks for one kernel. The last statement is stored. Those without a
/// role are intermediates that only these statements read.
Nest schedule(std::vector<ir::TensorInfo> tensors, std::vector<ir::Statement> statements,
              const Target& target, const Roles& roles = {});

/// The same for stages that have their roles.
Nest schedule(Nest nest, const Target& target);

/// Makes a root that is split, each rider, and some members of a sweep store parts in a tensor that
/// it adds to `tensors`. Gives the statements that join them.
std::vector<ir::Statement> store_parts(Nest& nest, std::vector<ir::TensorInfo>& tensors);

}  // namespace ricci::plan
