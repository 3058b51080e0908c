// The text of a short transform, with its constants written in.
#pragma once

#include <string>
#include <vector>

#include "fft/passes.hpp"

namespace ricci::fft {

/// An expression for each frequency of `inputs`. They repeat their common parts word for word, so
/// that the compiler computes each once.
std::vector<std::string> butterfly(const std::vector<std::string>& inputs, Way way);

}  // namespace ricci::fft
