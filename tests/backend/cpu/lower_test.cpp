// Control flow and variables, and what may move out of a loop.
#include <gtest/gtest.h>

#include <numeric>

#include "backend/cpu/harness.hpp"

namespace ricci::harness {
namespace {

using loop::Builder;
using loop::Element;
using loop::Value;

class Lowering : public testing::Test {
 protected:
  std::int64_t result_of(Value value) {
    std::int64_t result = -1;
    builder.store(0, builder.integer(0), value);
    run(builder, {&result});
    return result;
  }

  void add_to(Value variable, Value term) { builder.set(variable, builder.get(variable) + term); }

  Builder builder{host_target()};
  Value total = builder.variable(builder.integer(0));
};

TEST_F(Lowering, VariablesPassThroughLoopsAndBranches) {
  std::int64_t expected = 0;
  for (int i = 0; i < 9; ++i) {
    if (i % 3 == 0) {
      for (int j = i; j < 5; j += 2) expected += std::int64_t{i} * j + 1;
    } else if (expected > 3) {
      expected *= 2;
    }
  }
  repeat(builder, 9, [&](Value i) {
    const auto sum = [&] {
      builder.loop(i, builder.integer(5), builder.parameter(2),
                   [&](Value j) { add_to(total, i * j + 1); });
    };
    const auto twice = [&] {
      builder.branch(builder.get(total) > 3, [&] { add_to(total, builder.get(total)); });
    };
    builder.branch(equal(i % 3, 0), sum, twice);
  });
  EXPECT_EQ(result_of(builder.get(total)), expected);
}

TEST_F(Lowering, TwoVariablesSwapInALoop) {
  const Value next = builder.variable(builder.integer(1));
  repeat(builder, 10, [&](Value) {
    const Value last = builder.get(total);
    builder.set(total, builder.get(next));
    add_to(next, last);
  });
  EXPECT_EQ(result_of(builder.get(total)), 55);
}

TEST_F(Lowering, ADivisionStaysInALoopThatRunsNoRound) {
  repeat(builder, 2, [&](Value) {
    repeat(builder, 0, [&](Value) { add_to(total, builder.parameter(7) / builder.parameter(0)); });
  });
  EXPECT_EQ(result_of(builder.get(total)), 0);
}

TEST_F(Lowering, ALoadSeesTheStoreOfTheRoundBefore) {
  std::int64_t cell = 1;
  const Value at = builder.integer(0);
  repeat(builder, 5, [&](Value) { builder.store(0, at, builder.load(1, {}, at) * 3); });
  run(builder, {&cell, &cell});
  EXPECT_EQ(cell, 243);
}

TEST_F(Lowering, AProductAndASumRoundTwice) {
  std::array<float, 2> x = {1 + 0x1p-12F, -(1 + 0x1p-11F)};
  const Value a = builder.load(0, {Element::F32, 1}, builder.integer(0));
  const Value b = builder.load(0, {Element::F32, 1}, builder.integer(1));
  builder.store(0, builder.integer(0), a * a + b);
  builder.store(0, builder.integer(1), fma(a, a, b));
  run(builder, {x.data()});
  EXPECT_EQ(x, (std::array{0.0F, 0x1p-24F}));
}

TEST_F(Lowering, ATileMultipliesWithStridesThatOnlyTheLaunchKnows) {
  constexpr int kRows = 6;
  constexpr int kDepth = 7;
  constexpr int kLanes = 8;
  std::vector<float> a(std::size_t{kRows} * kDepth);
  std::vector<float> b(std::size_t{kDepth} * kLanes);
  std::vector<float> c(std::size_t{kRows} * kLanes);
  std::iota(a.begin(), a.end(), -9);
  std::iota(b.begin(), b.end(), 3);
  const Value a_stride = builder.parameter(kDepth);
  const Value b_stride = builder.parameter(-kLanes);
  std::array<Value, kRows> sums;
  for (Value& sum : sums) sum = builder.variable(builder.real(0, {Element::F32, kLanes}));
  repeat(builder, kDepth, [&](Value k) {
    const Value row = builder.load(1, {Element::F32, kLanes}, k * b_stride + (kDepth - 1) * kLanes);
    for (int i = 0; i < kRows; ++i) {
      add_to(sums[i], builder.load(0, {Element::F32, 1}, a_stride * i + k) * row);
    }
  });
  for (int i = 0; i < kRows; ++i)
    builder.store(2, builder.integer(i) * kLanes, builder.get(sums[i]));
  run(builder, {a.data(), b.data(), c.data()});
  for (int at = 0; at < kRows * kLanes; ++at) {
    float expected = 0;
    for (int k = 0; k < kDepth; ++k) {
      expected += a[at / kLanes * kDepth + k] * b[(kDepth - 1 - k) * kLanes + at % kLanes];
    }
    EXPECT_EQ(c[at], expected);
  }
}

}  // namespace
}  // namespace ricci::harness
