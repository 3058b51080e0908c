// The meaning of the formula IR, computed point by point.
#pragma once

#include <span>

#include "ir/program.hpp"

namespace ricci::backend::reference {

/// Runs one statement, or one loop. `buffers` holds a host address for each `TensorInfo::buffer`
/// that it uses. Outside a loop, every read sees the values from before the statement.
void interpret(std::span<const ir::Statement> statements, std::span<const ir::TensorInfo> tensors,
               std::span<void* const> buffers, std::span<const double> scalars);

}  // namespace ricci::backend::reference
