// Philox4x32-10, the counter-based generator of Salmon, Moraes, Dror and Shaw (2011).
#pragma once

#include <array>
#include <cstdint>

namespace ricci::ir {

constexpr int kPhiloxRounds = 10;
/// For words 0 and 2 of the counter.
constexpr std::array<std::uint32_t, 2> kPhiloxMultipliers = {0xD2511F53, 0xCD9E8D57};
/// What the words of the key grow by from one round to the next.
constexpr std::array<std::uint32_t, 2> kPhiloxKeySteps = {0x9E3779B9, 0xBB67AE85};

using PhiloxBlock = std::array<std::uint32_t, 4>;

constexpr PhiloxBlock philox_block(PhiloxBlock x, std::array<std::uint32_t, 2> key) {
  for (int round = 0; round < kPhiloxRounds; ++round) {
    const std::uint64_t a = std::uint64_t{x[0]} * kPhiloxMultipliers[0];
    const std::uint64_t b = std::uint64_t{x[2]} * kPhiloxMultipliers[1];
    x = {static_cast<std::uint32_t>(b >> 32) ^ x[1] ^ key[0], static_cast<std::uint32_t>(b),
         static_cast<std::uint32_t>(a >> 32) ^ x[3] ^ key[1], static_cast<std::uint32_t>(a)};
    key = {key[0] + kPhiloxKeySteps[0], key[1] + kPhiloxKeySteps[1]};
  }
  return x;
}

/// Words 0 and 1 of the block whose counter is `position` and two zeros. Each 64-bit number has its
/// low word first. Users' seeds rest on this, so it can never change.
constexpr std::int64_t philox(std::int64_t key, std::int64_t position) {
  const auto low = [](std::int64_t x) { return static_cast<std::uint32_t>(x); };
  const PhiloxBlock block =
      philox_block({low(position), low(position >> 32), 0, 0}, {low(key), low(key >> 32)});
  return static_cast<std::int64_t>(std::uint64_t{block[1]} << 32 | block[0]);
}

}  // namespace ricci::ir
