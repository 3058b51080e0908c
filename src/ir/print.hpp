#pragma once

#include <string>

#include "ir/program.hpp"

namespace ricci::ir {

/// The statement as notation over positions, with its ranges stated.
std::string to_string(const Statement& statement, const std::vector<TensorInfo>& tensors);

/// For each statement: its text, the range of each index, what is reduced, and the target's type.
std::string describe(const Program& program);

}  // namespace ricci::ir
