#include "core/number.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "core/half.hpp"
#include "ricci/error.hpp"

namespace ricci {
namespace {

using enum DType;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Walks over every pair of neighbours from 0 to the greatest finite value.
void expect_nearest_even(std::uint16_t (*narrow)(double), float (*widen)(std::uint16_t)) {
  std::uint16_t bits = 0;
  for (; std::isfinite(widen(bits + 1)); ++bits) {
    const double low = widen(bits);
    const double middle = (low + widen(bits + 1)) / 2;
    ASSERT_EQ(narrow(low), bits);
    ASSERT_EQ(narrow(-low), bits | 0x8000);
    ASSERT_EQ(narrow(std::nextafter(middle, 0)), bits);
    ASSERT_EQ(narrow(middle), bits + bits % 2);
    ASSERT_EQ(narrow(std::nextafter(middle, kInfinity)), bits + 1);
  }
  EXPECT_EQ(narrow(1e300), bits + 1);
  EXPECT_EQ(narrow(1e-300), 0);
  EXPECT_TRUE(std::isnan(widen(narrow(std::nan("")))));
}

TEST(Half, F16RoundsOnceToNearestEven) {
  expect_nearest_even(to_f16, from_f16);
  EXPECT_EQ(from_f16(0x3C00), 1.0F);
  EXPECT_EQ(from_f16(1), 0x1p-24F);
  EXPECT_EQ(from_f16(to_f16(65519.9)), 65504.0F);
  EXPECT_EQ(from_f16(to_f16(65520.0)), kInfinity);
}

TEST(Half, Bf16RoundsOnceToNearestEven) {
  expect_nearest_even(to_bf16, from_bf16);
  EXPECT_EQ(from_bf16(0x3F80), 1.0F);
  const std::int64_t just_past_a_tie = (std::int64_t{257} << 52) + 1;
  EXPECT_EQ(cast_number(just_past_a_tie, BF16), Number(258 * 0x1p52));
}

TEST(Cast, WrapsAnInteger) {
  EXPECT_EQ(cast_number(300, U8), Number(44));
  EXPECT_EQ(cast_number(-1, U32), Number(4294967295));
  EXPECT_EQ(cast_number(128, I8), Number(-128));
}

TEST(Cast, TruncatesAndSaturatesAFloat) {
  EXPECT_EQ(cast_number(-2.9, I32), Number(-2));
  EXPECT_EQ(cast_number(300.0, U8), Number(255));
  EXPECT_EQ(cast_number(-1.0, U16), Number(0));
  EXPECT_EQ(cast_number(0x1p63, I64), Number(std::numeric_limits<std::int64_t>::max()));
  EXPECT_EQ(cast_number(-kInfinity, I16), Number(-32768));
  EXPECT_EQ(cast_number(std::nan(""), I64), Number(0));
}

TEST(Cast, CountsAnythingButZeroAsTrue) {
  EXPECT_EQ(cast_number(256, Bool), Number(true));
  EXPECT_EQ(cast_number(std::nan(""), Bool), Number(true));
  EXPECT_EQ(cast_number(-0.0, Bool), Number(false));
}

TEST(DType, PromotesIntegersAsNumPyAndFloatsAsPyTorch) {
  const DType table[][3] = {
      {Bool, Bool, Bool}, {Bool, U8, U8},   {U8, U32, U32},   {U8, I8, I16},  {U16, I8, I32},
      {U16, I64, I64},    {U32, I32, I64},  {U8, I32, I32},   {I8, I16, I16}, {I64, F16, F16},
      {U32, BF16, BF16},  {F16, BF16, F32}, {BF16, F32, F32}, {F32, F64, F64}};
  for (const auto& [a, b, expected] : table) {
    EXPECT_EQ(promote(a, b), expected) << to_string(a) << " and " << to_string(b);
    EXPECT_EQ(promote(b, a), expected) << to_string(b) << " and " << to_string(a);
  }
}

TEST(DType, IsFoundByItsName) {
  for (int n = 0; n <= static_cast<int>(F64); ++n) {
    EXPECT_EQ(parse_dtype(to_string(static_cast<DType>(n))), static_cast<DType>(n));
  }
  EXPECT_EQ(to_string(BF16), "bf16");
  EXPECT_THROW(parse_dtype("u128"), Error);
}

}  // namespace
}  // namespace ricci
