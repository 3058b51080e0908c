#pragma once

#include "backend/reference/evaluator.hpp"

namespace ricci::backend::reference {

void interpret_sort(const ir::Statement& statement, Environment environment);

}  // namespace ricci::backend::reference
