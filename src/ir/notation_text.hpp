#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "ir/program.hpp"

namespace ricci::ir {

struct NotationText {
  std::string statements;
  /// The names of the arguments that they use, and of the results.
  std::vector<std::string> arguments;
  std::vector<std::string> results;
  /// By tensor, for those that they name.
  std::map<int, std::string> names;
};

/// A formula that means the program under `base`, on arguments with the program's origins.
/// The statements have no finalisers and no checks. `names` has those of the first arguments.
NotationText to_notation(const Program& program, int base, std::span<const std::string> names);

}  // namespace ricci::ir
