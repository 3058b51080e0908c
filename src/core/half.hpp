// Conversions between the 16-bit floats, held as their bits, and float and double.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace ricci {

namespace detail {

/// The nearest 16-bit float with `kFraction` bits of fraction; a tie goes to the even one.
template <int kFraction>
constexpr std::uint16_t round_to_16_bits(double value) {
  constexpr int kBias = (1 << (14 - kFraction)) - 1;
  constexpr std::uint64_t kInfinity = std::uint64_t{2 * kBias + 1} << kFraction;
  constexpr std::uint64_t kLeadingOne = std::uint64_t{1} << 52;

  const auto bits = std::bit_cast<std::uint64_t>(value);
  const auto with_sign = [bits](std::uint64_t magnitude) {
    return static_cast<std::uint16_t>((bits >> 63 << 15) | magnitude);
  };
  if (value != value) return with_sign(kInfinity | (1U << (kFraction - 1)));

  const int exponent = static_cast<int>((bits >> 52) & 0x7FF) - 1023 + kBias;
  // A subnormal result has the least exponent, and drops more bits.
  const int dropped = 52 - kFraction + std::max(1 - exponent, 0);
  if (dropped > 53) return with_sign(0);

  const std::uint64_t significand = kLeadingOne | (bits & (kLeadingOne - 1));
  const std::uint64_t odd = (significand >> dropped) & 1;
  const std::uint64_t rounded =
      (significand + (std::uint64_t{1} << (dropped - 1)) - 1 + odd) >> dropped;
  // The leading one, and any carry from rounding, add to the exponent.
  const auto high = static_cast<std::uint64_t>(std::max(exponent - 1, 0)) << kFraction;
  return with_sign(std::min(high + rounded, kInfinity));
}

}  // namespace detail

/// These round once, to nearest even. They take a float too, since it widens exactly.
constexpr std::uint16_t to_f16(double value) { return detail::round_to_16_bits<10>(value); }
constexpr std::uint16_t to_bf16(double value) { return detail::round_to_16_bits<7>(value); }

constexpr float from_bf16(std::uint16_t bits) {
  return std::bit_cast<float>(std::uint32_t{bits} << 16);
}

constexpr float from_f16(std::uint16_t bits) {
  const std::uint32_t exponent = (bits >> 10) & 0x1FU;
  const std::uint32_t fraction = bits & 0x3FFU;
  const std::uint32_t wide_exponent = exponent == 0x1F ? 0xFF : exponent + (127 - 15);
  const std::uint32_t magnitude =
      exponent == 0 ? std::bit_cast<std::uint32_t>(static_cast<float>(fraction) * 0x1p-24F)
                    : (wide_exponent << 23) | (fraction << 13);
  return std::bit_cast<float>(((bits & 0x8000U) << 16) | magnitude);
}

}  // namespace ricci
