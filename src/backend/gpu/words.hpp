// A vector travels as one, two or four integers of 32 bits, which every language has.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "backend/gpu/dialect.hpp"

namespace ricci::backend::gpu {

/// Such as `int4`.
std::string words_type(loop::Type type);

/// The expression of each lane, given the name of the words.
std::vector<std::string> lanes_in_words(const Dialect& dialect, loop::Type type,
                                        const std::string& words);

std::string words_of_lanes(const Dialect& dialect, loop::Element element,
                           std::span<const std::string> lanes);

std::string zero_words(const Dialect& dialect, loop::Type type);

}  // namespace ricci::backend::gpu
