#pragma once

#include <span>
#include <string>

#include "backend/device.hpp"
#include "ir/program.hpp"
#include "ricci/formula.hpp"

namespace ricci {

/// The gradient for the arguments at `positions` as a formula, with its plan in comments.
std::string explain_gradient(const ir::Program& program, std::span<const Argument> arguments,
                             std::span<const int> positions, int base, backend::Device& device);

}  // namespace ricci
