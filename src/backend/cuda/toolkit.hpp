// What NVIDIA's cards can do, and where its libraries are found.
#pragma once

#include <string>
#include <vector>

#include "plan/target.hpp"

namespace ricci::backend::cuda {

/// The loader's own path, beside Ricci, the toolkit, and the packages of conda and pip.
std::vector<std::string> places_of(const std::string& library, const std::string& package,
                                   const std::string& version);

/// Adds the instructions that came with an architecture, such as 90.
void add_instructions(plan::Target& target, int architecture);

}  // namespace ricci::backend::cuda
