#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "ricci/io.hpp"

namespace ricci::io {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsNan;
using testing::ThrowsMessage;

TEST(List, NestingGivesTheShape) {
  const Tensor x = parse_list("[[1, 2, 3], [4, 5, 6]]");
  EXPECT_THAT(x.shape(), ElementsAre(2, 3));
  EXPECT_THAT(x.to_vector<std::int64_t>(), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(parse_list("[]").shape(), ElementsAre(0));
  EXPECT_THAT(parse_list("[[], []]").shape(), ElementsAre(2, 0));
  EXPECT_EQ(parse_list("u8(7)").ndim(), 0);
}

TEST(List, HasTheTypeOfItsHighestKindOrTheOneWritten) {
  EXPECT_EQ(parse_list("[true, False]").dtype(), DType::Bool);
  EXPECT_EQ(parse_list("[true, 2]").dtype(), DType::I64);
  EXPECT_EQ(parse_list("[1, 2.]").dtype(), DType::F32);
  EXPECT_EQ(parse_list("f64[0.1]").item(), Number(0.1));
  EXPECT_EQ(parse_list("[9007199254740993]").item(), Number(std::int64_t{9007199254740993}));
}

TEST(List, MayBeWrittenAsPeoplePasteIt) {
  EXPECT_THAT(parse_list("\uFEFF[ −1,\u00A0+.5,\r\n\t2E−1, -Inf, NaN, ] ").to_vector<float>(),
              ElementsAre(-1, 0.5, 0.2F, -INFINITY, IsNan()));
}

TEST(List, IsRefusedWithTheReason) {
  const std::vector<std::pair<std::string, const char*>> cases = {
      {"", "expected '['"},
      {"[1, 2", "expected ',' or ']' at the end"},
      {"[1 2; 3 4]", "expected ',' or ']' at '2; 3 4]'"},
      {"[1,, 2]", "expected a number"},
      {"[1] 2", "expected the end"},
      {"[[1], [2, 3]]", "1 and 2"},
      {"[[1], []]", "1 and 0"},
      {"[1, [2]]", "same depth"},
      {"[[1], 2]", "same depth"},
      {"[[], [[]]]", "0 and 1"},
      {"[one]", "'one' is no number"},
      {"[0x10]", "'0x10' is no number"},
      {"[1e999]", "'1e999' is no number"},
      {"[9223372036854775808]", "64 bits"},
      {"[1e300]", "f32 cannot hold"},
      {"u8[256]", "u8 cannot hold 256"},
      {"i32[1.5]", "i32 cannot hold 1.5"},
      {"i64[9223372036854775808.0]", "i64 cannot hold"},
      {"bool[2]", "bool cannot hold 2"},
      {"f8[1]", "f8"},
      {std::string(100'000, '['), "at most 16 axes"},
  };
  for (const auto& refused : cases) {
    EXPECT_THAT([&] { parse_list(refused.first); },
                ThrowsMessage<Error>(HasSubstr(refused.second)));
  }
}

TEST(Number, KeepsItsKind) {
  EXPECT_EQ(parse_number("true"), Number(true));
  EXPECT_EQ(parse_number("−3"), Number(std::int64_t{-3}));
  EXPECT_EQ(parse_number("3e0"), Number(3.0));
  for (const char* text : {"", "1,5", "1 2", "3.npy", "+-1", "1e"}) {
    EXPECT_THROW(parse_number(text), Error) << text;
  }
}

}  // namespace
}  // namespace ricci::io
