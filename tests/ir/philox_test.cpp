#include "ir/philox.hpp"

#include <gtest/gtest.h>

namespace ricci::ir {
namespace {

// The three lines for philox4x32 with 10 rounds in Random123's tests/kat_vectors.
TEST(Philox, GivesTheKnownAnswersOfRandom123) {
  constexpr std::uint32_t kOnes = 0xffffffff;
  EXPECT_EQ(philox_block({0, 0, 0, 0}, {0, 0}),
            (PhiloxBlock{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(philox_block({kOnes, kOnes, kOnes, kOnes}, {kOnes, kOnes}),
            (PhiloxBlock{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}));
  EXPECT_EQ(
      philox_block({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, {0xa4093822, 0x299f31d0}),
      (PhiloxBlock{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

TEST(Philox, TakesAndGivesTheLowWordFirst) {
  const PhiloxBlock block = philox_block({0x243f6a88, 0x85a308d3, 0, 0}, {0xa4093822, 0x299f31d0});
  const auto bits = static_cast<std::uint64_t>(
      philox(0x299f31d0a4093822, static_cast<std::int64_t>(0x85a308d3243f6a88)));
  EXPECT_EQ(bits & 0xffffffff, block[0]);
  EXPECT_EQ(bits >> 32, block[1]);
}

}  // namespace
}  // namespace ricci::ir
