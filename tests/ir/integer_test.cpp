#include "ir/integer.hpp"

#include <gtest/gtest.h>

#include <limits>

#include "ir/interval.hpp"

namespace ricci::ir {
namespace {

constexpr std::int64_t kMin = std::numeric_limits<std::int64_t>::min();
constexpr std::int64_t kMax = std::numeric_limits<std::int64_t>::max();

TEST(Integer, EveryOperationHasAValueEverywhere) {
  struct Sample {
    Op op;
    std::int64_t a, b, expected;
  };
  const Sample samples[] = {
      {Op::FloorDiv, -7, 2, -4}, {Op::FloorDiv, 7, 0, 0},  {Op::FloorDiv, kMin, -1, kMin},
      {Op::Mod, -7, 2, 1},       {Op::Mod, 7, -2, -1},     {Op::Mod, 7, 0, 0},
      {Op::Mod, kMin, -1, 0},    {Op::Pow, 0, 0, 1},       {Op::Pow, 2, 64, 0},
      {Op::Pow, 2, -1, 0},       {Op::Pow, -1, -3, -1},    {Op::Shl, 1, 63, kMin},
      {Op::Shl, 1, 64, 0},       {Op::Shr, -5, 64, -1},    {Op::Shr, 5, -1, 0},
      {Op::Abs, kMin, 0, kMin},  {Op::Add, kMax, 1, kMin},
  };
  for (const auto& [op, a, b, expected] : samples) {
    EXPECT_EQ(evaluate_integer(op, a, b).value, expected) << a << ", " << b;
  }
}

TEST(Integer, ExactArithmeticRefusesToWrap) {
  EXPECT_THROW(exact_add(kMax, 1), Overflow);
  EXPECT_THROW(exact_subtract(0, kMin), Overflow);
  EXPECT_THROW(Affine::of(0) * kMax * 2, Overflow);
  EXPECT_EQ(Affine::of(1) + Affine::of(0) + Affine::of(1) * -1, Affine::of(0));
}

// A bound that is too tight would let a subscript go unchecked.
TEST(Interval, HoldsEveryValueOfEveryOperation) {
  const Interval ranges[] = {{-4, -1}, {-3, 3},  {0, 0},           {0, 5},
                             {2, 3},   {61, 65}, {kMin, kMin + 2}, {kMax - 3, kMax - 1}};
  for (int code = static_cast<int>(Op::Neg); code <= static_cast<int>(Op::Shr); ++code) {
    const auto op = static_cast<Op>(code);
    for (const Interval x : ranges) {
      for (const Interval y : ranges) {
        const Interval bounds = bounds_of(*apply(op, {index(0), index(1)}), {{x, y}});
        for (std::int64_t a = x.low; a <= x.high; ++a) {
          for (std::int64_t b = y.low; b <= y.high; ++b) {
            const std::int64_t value = evaluate_integer(op, a, b).value;
            ASSERT_TRUE(bounds.contains({value, value})) << code << " of " << a << ", " << b;
          }
        }
      }
    }
  }
}

}  // namespace
}  // namespace ricci::ir
