// Kinds of fault that users of other libraries have met.
#include <sys/mman.h>

#include "api/harness.hpp"

namespace ricci::test {
namespace {

SUITE_ON_EVERY_DEVICE(Faults);
SUITE_ON(host_devices(), FaultsOfBorrows, OnDevice);

TEST_P(Faults, AReductionOverAReversedViewIsAsForACopy) {
  // Its sums are exact in either type.
  const DType dtype = has_f64 ? F64 : I32;
  const Tensor x = iota({2, 1024, 16}, dtype);
  for (const Axes& flipped : {Axes(0), Axes(1), Axes(2), Axes()}) {
    const Tensor view = x.flip(flipped);
    const Tensor dense = make(dtype, x.shape(), values_of(view));
    for (const int axis : {0, 1, 2}) {
      EXPECT_EQ(sum(view, axis).to_vector<std::int64_t>(),
                sum(dense, axis).to_vector<std::int64_t>());
      EXPECT_EQ(argmax(view, axis).to_vector<std::int64_t>(),
                argmax(dense, axis).to_vector<std::int64_t>());
    }
  }
  EXPECT_EQ(values_of(sum(x.flip(0), 1).index({Slice{}, 0})), (Values{25157632, 8380416}));
}

TEST_P(Faults, SliceReshapeSliceKeepsItsOffset) {
  const Tensor view =
      iota({41}).slice(0, {1}).reshape({2, 4, 5}).index({Slice{}, Slice{0, 3}, Slice{0, 3}});
  const Values expected = {1, 2, 3, 6, 7, 8, 11, 12, 13, 21, 22, 23, 26, 27, 28, 31, 32, 33};
  EXPECT_THAT(view, Is(F32, {2, 3, 3}, expected));
  EXPECT_THAT(view.reshape({-1}), Is(F32, {18}, expected));
}

TEST_P(Faults, TheStrideOfAnAxisOfSizeOneDoesNotMatter) {
  const Tensor identity = eye(2, {}, 0, F32, device);
  EXPECT_THAT(matmul(identity, iota({2, 2}).slice(1, {0, 1})), Is(F32, {2, 1}, {0, 2}));
}

TEST_P(FaultsOfBorrows, TheStrideOfAnAxisOfSizeOneDoesNotMatter) {
  std::array<float, 2> memory = {3, 4};
  for (const std::int64_t stride : {0, 1, -5, 1000000}) {
    const Tensor x = borrow(memory.data(), {2, 1}, {.strides = Shape{1, stride}, .device = device});
    EXPECT_TRUE(x.is_contiguous());
    EXPECT_THAT(matmul(x, x.transpose()), Is(F32, {2, 2}, {9, 12, 12, 16}));
    EXPECT_THAT(x *= 1, Is(F32, {2, 1}, {3, 4}));
  }
}

TEST_P(Faults, AWriteThroughASteppedViewLeavesTheGaps) {
  for (const DType dtype : {U8, F16, F32, has_f64 ? F64 : I64}) {
    for (const std::int64_t step : {2, 3, -2}) {
      const Tensor p = full({101}, 200, dtype, device);
      p.slice(0, {.step = step}).copy_from(iota({101}, dtype).slice(0, {.step = step}));
      Values expected;
      for (int n = 0; n < 101; ++n) expected.push_back(n % step == 0 ? n : 200);
      EXPECT_THAT(p, Is(dtype, {101}, expected));
    }
  }
}

TEST_P(Faults, OverlapThroughTwoViewsReadsTheOldValues) {
  const Tensor small = iota({2, 2});
  EXPECT_THAT(small += small.transpose(), Is(F32, {2, 2}, {0, 3, 3, 6}));

  const std::function<Tensor(const Tensor&)> sources[] = {
      [](const Tensor& a) { return a.transpose(); }, [](const Tensor& a) { return a.flip(); },
      [](const Tensor& a) { return a.index({3}); },
      [](const Tensor& a) { return a.index({1, 1}); }};
  for (const auto& source : sources) {
    const Tensor a = iota({37, 37});
    const Tensor expected = a + source(iota({37, 37}));
    EXPECT_THAT(a += source(a), Is(expected));
  }
}

TEST_P(Faults, AShiftInPlaceWorksInBothDirections) {
  const Slice head = {0, -1};
  const Slice tail = {1};
  for (const auto& [to, from] : {std::pair(head, tail), std::pair(tail, head)}) {
    const Tensor x = iota({100});
    x.slice(0, to).copy_from(x.slice(0, from));
    EXPECT_THAT(x.slice(0, to), Is(iota({100}).slice(0, from)));
  }
}

TEST_P(Faults, BlocksOfOneMatrixNeedACopyOnlyIfTheyMeet) {
  const auto block = [](const Tensor& a, std::int64_t at, std::int64_t step) {
    const std::int64_t column = at % 7;
    return a.slice(0, {at / 7, at / 7 + 4}).slice(1, {column, column + 3 * step, step});
  };
  for (const std::int64_t step : {1, 2}) {
    for (std::int64_t at = 0; at < 21; ++at) {
      const Tensor a = iota({6, 12});
      const Tensor source = block(a, at, step).flip();
      const Tensor expected = block(a, 10, step) + source;
      const Tensor target = block(a, 10, step);
      reset_stats();
      target += source;
      const bool are_apart = std::abs(at % 7 - 3) == 3 || (step == 2 && at % 7 % 2 == 0);
      EXPECT_TRUE(!are_apart || stats().launches == 1) << at << " by " << step;
      EXPECT_THAT(target, Is(expected));
    }
  }
}

TEST_P(FaultsOfBorrows, TwoBorrowsOfOneMemoryAreSeenToOverlap) {
  const Tensor owner = iota({100});
  auto* memory = static_cast<float*>(owner.data());
  const Tensor head = borrow(memory, {99}, {.device = device});
  borrow(memory + 1, {99}, {.device = device}).copy_from(head);
  EXPECT_THAT(owner.slice(0, {1}), Is(iota({99})));

  const Tensor bytes = iota({200}, U8);
  const Tensor pairs = borrow(bytes.data(), U16, {100}, {.device = device});
  pairs.copy_from(bytes.slice(0, {0, 100}));
  EXPECT_THAT(pairs, Is(iota({100}, U16)));
}

TEST_P(Faults, TheCacheRemembersWhoAliasesWhom) {
  const Tensor x = list({1, 2, 3});
  const Tensor y = list({10, 20, 30});
  for (const bool aliased_first : {true, false}) {
    const Formula add("z[i] := a[i] + b[i]");
    const Formula reverse("a[i] = b[2 - i]");
    for (const bool aliased : {aliased_first, !aliased_first}) {
      EXPECT_THAT(add({{"a", x}, {"b", aliased ? x : y}}),
                  Is(F32, {3}, aliased ? Values{2, 4, 6} : Values{11, 22, 33}));
      const Tensor target = x.copy();
      reverse({{"a", target}, {"b", aliased ? target : x}});
      EXPECT_THAT(target, Is(F32, {3}, {3, 2, 1}));
    }
  }
  EXPECT_THAT(x + x, Is(F32, {3}, {2, 4, 6}));
  EXPECT_THAT(x + y, Is(F32, {3}, {11, 22, 33}));
  EXPECT_THAT(x + x.flip(), Is(F32, {3}, {4, 4, 4}));
}

TEST_P(Faults, TheCacheRemembersHowFarApartTwoViewsAre) {
  for (const std::int64_t shift : {50, 0, 1, 20}) {
    const Tensor x = iota({100});
    const Tensor target = x.slice(0, {shift, shift + 40});
    EXPECT_THAT(target += x.slice(0, {0, 40}), Is(iota({40}) * 2 + shift));
  }
}

TEST_P(FaultsOfBorrows, OffsetsPassFourGibibytes) {
  constexpr std::int64_t kHalf = 1LL << 31;
  constexpr std::int64_t kSize = 2 * kHalf + 1;
  // Only the pages that are touched take memory.
  void* pages =
      mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
  ASSERT_NE(pages, MAP_FAILED);
  const Tensor b =
      borrow(pages, U8, {kSize}, {.release = [pages] { munmap(pages, kSize); }, .device = device});
  const Tensor sparse = b.slice(0, {.step = kHalf});
  sparse.copy_from(list({1, 2, 3}, U8));
  EXPECT_EQ(static_cast<std::uint8_t*>(pages)[0], 1);
  EXPECT_EQ(static_cast<std::uint8_t*>(pages)[2 * kHalf], 3);

  EXPECT_THAT(sparse.flip() * 2, Is(U8, {3}, {6, 4, 2}));
  EXPECT_THAT(sum(b.slice(0, {.step = kHalf / 32})), Is(I64, {}, {6}));
  EXPECT_THAT(sum(b.slice(0, {-100})), Is(I64, {}, {3}));

  const Tensor places = from_vector<std::int64_t>({2 * kHalf, 0, kHalf}, {3}, device);
  Formula("b[at[n]] += u8(10)")({{"b", b}, {"at", places}});
  EXPECT_THAT(Formula("y[n] := b[at[n]]")({{"b", b}, {"at", places}}), Is(U8, {3}, {13, 11, 12}));
  EXPECT_THAT(Formula("y[n] := b[step * n]")({{"b", b}, {"step", kHalf}}), Is(sparse));
}

TEST_P(Faults, ALongF32SumDoesNotStall) {
  // A running sum of ones stops at 2^24. The interpreter takes seconds for each pass over these.
  const bool interpreted = device.name() == "reference";
  const std::int64_t rows = interpreted ? 17 << 20 : 1 << 25;
  const Tensor x = interpreted ? list({1}).broadcast_to({rows, 1}) : ones({rows, 2}, F32, device);
  EXPECT_THAT(values_of(mean(x, 0)), testing::Each(1.0));
  if (interpreted) return;
  EXPECT_THAT(sum(x), Is(F32, {}, {0x1p26}));
  EXPECT_THAT(sum(x.reshape({2, -1}), 1), Is(F32, {2}, {0x1p25, 0x1p25}));
  EXPECT_THAT(matmul(x.transpose(), x), Is(F32, {2, 2}, Values(4, 0x1p25)));
  x.fill(0.1);
  EXPECT_THAT(mean(x, 0), Is(F32, {2}, {0.1, 0.1}, 1e-5));
}

TEST_P(Faults, NanSurvivesAMaximumAndARelu) {
  for (const int place : {0, 1, 17, 39}) {
    const Tensor x = iota({40});
    x.index({place}).fill(kNan);
    EXPECT_THAT(max(x), Is(F32, {}, {kNan}));
    EXPECT_THAT(min(x), Is(F32, {}, {kNan}));
    EXPECT_EQ(argmax(x).item<int>(), place);
    EXPECT_THAT(relu(x), Is(x));
  }
}

TEST_P(Faults, StatisticsOfHalvesAreNotKeptInHalfPrecision) {
  EXPECT_THAT(stddev(list({300, -300}, F16)), Is(F16, {}, {300}));
  EXPECT_THAT(mean(list(Values(100, 60000), F16)), Is(F16, {}, {60000}));
  EXPECT_THAT(sum(list(Values(1024, 1), BF16)), Is(BF16, {}, {1024}));
}

}  // namespace
}  // namespace ricci::test
