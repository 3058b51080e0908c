// The places of elements are written out as the PTX manual gives them, and not taken from Ricci's
// own tables, so that a fault in those shows as a wrong product.
#include "mocks/warp.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "core/half.hpp"
#include "mocks/state.hpp"

namespace ricci::mock {
namespace {

using Lanes = std::span<MockStep* const>;

void give(const MockStep& step, int number, std::uint32_t word) {
  std::memcpy(static_cast<char*>(step.to) + 4L * number, &word, sizeof(word));
}

void load_fragments(Lanes lanes, bool is_turned) {
  for (int square = 0; square < lanes[0]->count; ++square) {
    std::array<std::array<std::uint16_t, 8>, 8> halves = {};
    for (int row = 0; row < 8; ++row) {
      const void* from = lanes[8 * square + row]->from;
      require(reinterpret_cast<std::uintptr_t>(from) % 16 == 0,
              "the row of a fragment is not aligned");
      std::memcpy(halves[row].data(), from, 16);
    }
    for (unsigned lane = 0; lane < kWarp; ++lane) {
      const auto half = [&](unsigned column) -> std::uint32_t {
        return is_turned ? halves[column][lane / 4] : halves[lane / 4][column];
      };
      give(*lanes[lane], square, half(lane % 4 * 2) | half(lane % 4 * 2 + 1) << 16);
    }
  }
}

float factor_of(MockStepKind kind, std::uint32_t word, unsigned half) {
  if (kind == kMockTF32) return std::bit_cast<float>(word & ~0x1fffU);
  const auto bits = static_cast<std::uint16_t>(word >> 16 * half);
  return kind == kMockBF16 ? std::bit_cast<float>(std::uint32_t{bits} << 16)
                           : static_cast<float>(from_f16(bits));
}

void multiply(Lanes lanes) {
  const MockStepKind kind = lanes[0]->kind;
  const unsigned per_word = kind == kMockTF32 ? 1 : 2;
  const unsigned depth = lanes[0]->count;
  require(settings().architecture >= (kind == kMockF16 && depth == 8 ? 75 : 80),
          "the card lacks that instruction");
  std::array<std::array<float, 16>, 16> a = {};
  std::array<std::array<float, 16>, 8> b = {};
  for (unsigned lane = 0; lane < kWarp; ++lane) {
    const int* words = lanes[lane]->words;
    for (std::size_t block = 0; block < depth / (4 * per_word); ++block) {
      for (unsigned half = 0; half < per_word; ++half) {
        const std::size_t k = (4 * block + lane % 4) * per_word + half;
        a[lane / 4][k] = factor_of(kind, words[2 * block], half);
        a[lane / 4 + 8][k] = factor_of(kind, words[2 * block + 1], half);
        b[lane / 4][k] = factor_of(kind, words[4 + block], half);
      }
    }
  }
  for (unsigned lane = 0; lane < kWarp; ++lane) {
    auto* sums = static_cast<float*>(lanes[lane]->to);
    for (unsigned n = 0; n < 4; ++n) {
      double sum = sums[n];
      for (unsigned k = 0; k < depth; ++k)
        sum += double{a[lane / 4 + n / 2 * 8][k]} * b[lane % 4 * 2 + n % 2][k];
      sums[n] = static_cast<float>(sum);
    }
  }
}

}  // namespace

void run_in_warp(Lanes lanes) {
  const MockStepKind kind = lanes[0]->kind;
  if (kind == kMockExchange) {
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
      const std::size_t other = lane ^ lanes[lane]->count;
      give(*lanes[lane], 0, other < lanes.size() ? lanes[other]->words[0] : ~0U);
    }
    return;
  }
  require(lanes.size() == kWarp, "a warp that lacks lanes runs an instruction that needs them all");
  if (kind != kMockVote)
    return kind >= kMockF16 ? multiply(lanes) : load_fragments(lanes, kind == kMockTurnedFragments);
  const bool any =
      std::ranges::any_of(lanes, [](const MockStep* step) { return step->words[0] != 0; });
  for (const MockStep* step : lanes) give(*step, 0, any ? 1 : 0);
}

}  // namespace ricci::mock
