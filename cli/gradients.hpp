// What --grad does.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ricci/formula.hpp"

namespace ricci::cli {

/// dNAME for each NAME.
std::vector<std::string> gradient_names(const std::vector<std::string>& names);

/// For each result Y, removes the argument dY, unless the formula has a use for that name itself.
std::vector<std::optional<Operand>> take_cotangents(const Formula& formula,
                                                    std::vector<Argument>& arguments);

/// A missing cotangent is all ones.
std::vector<Tensor> gradients_of(const Formula& formula, std::vector<Argument> arguments,
                                 const std::vector<std::string>& names,
                                 const std::vector<std::optional<Operand>>& cotangents);

}  // namespace ricci::cli
