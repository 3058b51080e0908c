#include <gtest/gtest.h>

#include <limits>

#include "plan/loop/operators.hpp"
#include "ricci/error.hpp"

namespace ricci::loop {
namespace {

constexpr Type kFloats = {Element::F32, 4};

class LoopBuilder : public testing::Test {
 protected:
  void up_to(Value end, const std::function<void(Value)>& body) {
    builder.loop(builder.integer(0), end, builder.integer(1), body);
  }

  Builder builder{plan::Target{}};
  Value i = builder.parameter(10);
  Value j = builder.parameter(20);
};

TEST_F(LoopBuilder, AnOffsetKeepsItsConstantOutermost) {
  const Value offset = ((i + 2) + j) * 4 + 1;
  const Instruction sum = builder.instruction(offset);
  EXPECT_EQ(sum.op, Op::Add);
  EXPECT_EQ(sum.operands[0], ((i + j) * 4).id);
  EXPECT_EQ(sum.operands[1], builder.integer(9).id);
}

TEST_F(LoopBuilder, IntegersFoldAndWrap) {
  EXPECT_EQ(((i + 5) - (i + 2)).as_integer(), 3);
  EXPECT_EQ((i + j - j).id, i.id);
  EXPECT_EQ((i * 1 + 0).id, i.id);
  EXPECT_EQ((i * 0).as_integer(), 0);
  EXPECT_EQ((builder.integer(127, {Element::I8, 1}) + 1).as_integer(), -128);
  EXPECT_EQ(shr_unsigned(builder.integer(-1, {Element::I32, 1}), 28).as_integer(), 15);
  constexpr auto kLeast = std::numeric_limits<std::int64_t>::min();
  EXPECT_EQ((builder.integer(kLeast) / -1).as_integer(), kLeast);
}

TEST_F(LoopBuilder, FloatArithmeticIsLeftAlone) {
  const Value x = builder.load(0, kFloats, i);
  EXPECT_NE((x + 0).id, x.id);
  EXPECT_FALSE((x * 0).as_real());
  EXPECT_FALSE(equal(x, x).as_integer());
}

TEST_F(LoopBuilder, PureInstructionsAreSharedAndLoadsAreNot) {
  EXPECT_EQ((i * j).id, (i * j).id);
  EXPECT_NE(builder.load(0, kFloats, i).id, builder.load(0, kFloats, i).id);
  EXPECT_NE(builder.parameter(10).id, i.id);
}

TEST_F(LoopBuilder, AValueEndsWithItsBlock) {
  const Value outside = i + j;
  Value inside;
  up_to(i, [&](Value) {
    EXPECT_EQ((i + j).id, outside.id);
    inside = i * j;
  });
  EXPECT_NE((i * j).id, inside.id);
  EXPECT_THROW(inside + 1, InternalError);
}

TEST_F(LoopBuilder, KnownControlFlowLeavesNoBlock) {
  const auto mark = [&](Value at) { builder.store(0, at, at); };
  up_to(builder.integer(0), mark);
  builder.loop(i, i + 4, builder.integer(4), mark);
  builder.branch(builder.boolean(false), [&] { mark(i); }, [&] { mark(j); });
  EXPECT_EQ(to_string(builder.finish().kernel),
            "%0 = parameter i64 #0\n"
            "%1 = parameter i64 #1\n"
            "store i64 buffer0 %0, %0\n"
            "store i64 buffer0 %1, %1\n");
}

TEST_F(LoopBuilder, WhatNoStoreNeedsIsDropped) {
  const Value unread = builder.variable(i);
  up_to(i, [&](Value k) { builder.set(unread, builder.get(unread) + k); });
  up_to(j, [&](Value k) { builder.store(1, k, builder.load(0, kFloats, k) * 0.5); });
  const auto [kernel, parameters] = builder.finish();
  EXPECT_EQ(parameters, std::vector<std::int64_t>{20});
  EXPECT_EQ(to_string(kernel),
            "%1 = parameter i64 #0\n"
            "%4 = loop 0, %1, 1\n"
            "  %5 = load f32x4 buffer0 %4\n"
            "  %6 = mul f32x4 %5, 0.5\n"
            "  store f32x4 buffer1 %4, %6\n"
            "end\n");
}

TEST_F(LoopBuilder, MismatchedTypesAreFaults) {
  const Value x = builder.load(0, kFloats, i);
  EXPECT_THROW(x + i, InternalError);
  EXPECT_THROW(x + builder.real(1, {Element::F32, 8}), InternalError);
  EXPECT_THROW(x & x, InternalError);
  EXPECT_THROW(builder.store(0, x, x), InternalError);
  EXPECT_THROW(builder.apply(Op::Scale, x, x), InternalError);
  EXPECT_THROW(builder.variable(i) + 1, InternalError);
}

TEST(Fingerprint, SeesConstantsAndPatternsButNoParameter) {
  const auto print = [](std::int64_t parameter, double constant, int lane) {
    Builder builder{plan::Target{}};
    const Value at = builder.parameter(parameter);
    const Value x = builder.load(0, kFloats, at) + constant;
    builder.store(0, at, builder.shuffle(x, {}, std::array{lane, 0}));
    return fingerprint(builder.finish().kernel);
  };
  EXPECT_EQ(print(1, 0.0, 1), print(2, 0.0, 1));
  EXPECT_NE(print(1, 0.0, 1), print(1, -0.0, 1));
  EXPECT_NE(print(1, 0.0, 1), print(1, 0.0, 2));
}

}  // namespace
}  // namespace ricci::loop
