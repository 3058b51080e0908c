// What is known of the low bits of integers, and so of the alignment of offsets.
#pragma once

#include <cstdint>
#include <span>

#include "plan/loop/kernel.hpp"

namespace ricci::loop {

/// How many low bits are sure to be 0, up to 16. `earlier` has that for the code before.
std::uint8_t zero_bits_of(const Instruction& instruction, std::span<const Instruction> code,
                          std::span<const std::uint8_t> earlier);

}  // namespace ricci::loop
