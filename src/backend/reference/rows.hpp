#pragma once

#include "backend/reference/evaluator.hpp"

namespace ricci::backend::reference {

/// Runs a scan or a sort, row by row.
void interpret_rows(const ir::Statement& statement, Environment environment);

}  // namespace ricci::backend::reference
