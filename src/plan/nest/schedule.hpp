#pragma once

#include <vector>

#include "plan/nest/nest.hpp"
#include "plan/target.hpp"

namespace ricci::plan {

/// Chooses tiles, packs and blocks for one kernel. The last statement is stored; the others are
/// intermediates that only these statements read.
Nest schedule(std::vector<ir::TensorInfo> tensors, std::vector<ir::Statement> statements,
              const Target& target);

/// Makes the root of a nest that asks for a split store its parts in a new tensor, which it adds
/// to `tensors`. Gives the statement that reduces them to the result.
ir::Statement split_root(Nest& nest, std::vector<ir::TensorInfo>& tensors);

}  // namespace ricci::plan
