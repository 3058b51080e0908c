#pragma once

#include <span>
#include <string>

#include "ir/program.hpp"
#include "plan/target.hpp"
#include "ricci/formula.hpp"

namespace ricci {

/// The gradient for the arguments at `positions` as a formula, with its plan in comments.
std::string explain_gradient(const ir::Program& program, std::span<const Argument> arguments,
                             std::span<const int> positions, int base, const plan::Target& target);

}  // namespace ricci
