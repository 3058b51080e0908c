// The formula and the arguments that a request names.
#pragma once

#include <string>
#include <vector>

#include "request.hpp"
#include "ricci/formula.hpp"

namespace ricci::cli {

struct Input {
  std::string name;
  Operand value;
};

std::string read_formula(const Request& request);

/// Reads each NAME=VALUE, and puts its tensor on the device at its origins.
std::vector<Input> read_inputs(const Request& request, const Device& device);

}  // namespace ricci::cli
