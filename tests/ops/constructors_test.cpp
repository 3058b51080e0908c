#include <cmath>

#include "api/harness.hpp"

namespace ricci::test {
namespace {

SUITE_ON_EVERY_DEVICE(Constructors);

TEST_P(Constructors, FillEveryTypeAndShape) {
  for (const DType dtype : all_types()) {
    EXPECT_THAT(ones({2, 19}, dtype, device), Is(dtype, {2, 19}, Values(38, 1)));
    EXPECT_THAT(zeros({2, 19}, dtype, device), Is(dtype, {2, 19}, Values(38, 0)));
  }
  EXPECT_THAT(ones({}, F32, device), Is(F32, {}, {1}));
  EXPECT_THAT(ones({3, 0}, F32, device), Is(F32, {3, 0}, {}));
}

TEST_P(Constructors, FullTakesItsTypeFromTheNumberOrCastsIt) {
  EXPECT_THAT(full({1}, true, {}, device), Is(Bool, {1}, {1}));
  EXPECT_THAT(full({1}, -3, {}, device), Is(I64, {1}, {-3}));
  EXPECT_THAT(full({1}, 2.5, {}, device), Is(F32, {1}, {2.5}));
  EXPECT_THAT(full({1}, 2.5, I8, device), Is(I8, {1}, {2}));
  EXPECT_THAT(full({1}, kNan, F16, device), Is(F16, {1}, {kNan}));
}

TEST_P(Constructors, TheLikesTakeShapeTypeAndDeviceButNoLayout) {
  const Tensor x = iota({1}, I16).broadcast_to({2}).with_origin({4});
  EXPECT_THAT(zeros_like(x), Is(I16, {2}, {0, 0}));
  EXPECT_THAT(ones_like(x, wide), Is(wide, {2}, {1, 1}));
  EXPECT_THAT(full_like(x, 7), Is(I16, {2}, {7, 7}));
  EXPECT_EQ(empty_like(x).strides(), Shape{1});
  EXPECT_EQ(empty_like(x).origin(), Shape{0});
  EXPECT_EQ(zeros_like(x).device(), device);
  EXPECT_EQ(zeros_like(x, {}, other_device).device(), other_device);
}

TEST_P(Constructors, ArangeStopsShortOfItsEnd) {
  EXPECT_THAT(arange(3, {}, device), Is(I64, {3}, {0, 1, 2}));
  EXPECT_THAT(arange(2.5, {}, device), Is(F32, {3}, {0, 1, 2}));
  EXPECT_THAT(arange(5, -2, -3, I8, device), Is(I8, {3}, {5, 2, -1}));
  EXPECT_THAT(arange(1, 2, 0.25, wide, device), Is(wide, {4}, {1, 1.25, 1.5, 1.75}));
  EXPECT_THAT(arange(3, 1, 1, {}, device), Is(I64, {0}, {}));
  EXPECT_REFUSED(arange(0, 1, 0), "arange", "step");
  EXPECT_REFUSED(arange(kInf), "arange", "finite");
  EXPECT_REFUSED(arange(kMinInt, kMaxInt), "arange", "overflows");
  EXPECT_REFUSED(arange(0, 1, 1e-300), "arange", "overflows");
}

TEST_P(Constructors, ArangeRoundsEachValueOnce) {
  EXPECT_EQ(arange(0, 100, 0.1, F32, device).index({999}).item<float>(), 99.9F);
  if (has_f64) {
    EXPECT_THAT(arange(0.1, 0.25, 0.1, F64, device), Is(F64, {2}, {0.1, 0.2}));
  }
  EXPECT_THAT(arange(kMinInt, kMaxInt, 1LL << 62, {}, device).to_vector<std::int64_t>(),
              testing::ElementsAre(kMinInt, kMinInt / 2, 0, 1LL << 62));
}

TEST_P(Constructors, LinspaceHitsBothEnds) {
  EXPECT_THAT(linspace(0, 1, 3, true, F32, device), Is(F32, {3}, {0, 0.5, 1}));
  EXPECT_THAT(linspace(0, 1, 4, false, F32, device), Is(F32, {4}, {0, 0.25, 0.5, 0.75}));
  EXPECT_THAT(linspace(-1, 1, 5, true, I32, device), Is(I32, {5}, {-1, -1, 0, 0, 1}));
  EXPECT_THAT(linspace(2, 3, 1, true, F32, device), Is(F32, {1}, {2}));
  EXPECT_THAT(linspace(2, 3, 0, true, F32, device), Is(F32, {0}, {}));
  if (has_f64) {
    EXPECT_EQ(linspace(0.1, 0.3, 50, true, F64, device).index({-1}).item(), Number(0.3));
  }
  EXPECT_EQ(linspace(0.1, 0.3, 50, true, F32, device).index({-1}).item<float>(), 0.3F);
  EXPECT_REFUSED(linspace(0, 1, -1), "linspace", "negative");
}

TEST_P(Constructors, EvenlySpacedValuesAreThoseOfDoubleArithmetic) {
  const std::tuple<double, double, int> spans[] = {{-1, 1, 7},
                                                   {0, 10, 31},
                                                   {1, 1e-20, 12},
                                                   {1e-30, 3e-30, 101},
                                                   {-3e38, 3e38, 9},
                                                   {0, 0, 3},
                                                   {-0.7, 0.7 * 16384, 5000},
                                                   {1e9, 1e9 + 9, 4},
                                                   {300.5, -300.5, 41}};
  for (const auto& [start, stop, count] : spans) {
    const double step = (stop - start) / (count - 1);
    Values values(count, stop);
    for (int n = 0; n + 1 < count; ++n) values[n] = start + step * n;
    EXPECT_THAT(linspace(start, stop, count, true, F32, device), Is(list(values))) << start;
    if (start < -1e38) {
      EXPECT_REFUSED(arange(start, stop, step, I32, device), "i32 cannot hold");
      EXPECT_REFUSED(linspace(start, stop, count, true, I32, device), "i32 cannot hold");
      continue;
    }
    if (step != 0) {
      EXPECT_THAT(arange(start, stop - step / 2, step, I32, device),
                  Is(list(values, I32).slice(0, {.stop = -1})))
          << start;
    }
    for (double& value : values) value = std::floor(value);
    EXPECT_THAT(linspace(start, stop, count, true, I32, device), Is(list(values, I32))) << start;
  }
}

TEST_P(Constructors, EyeTakesAnyDiagonal) {
  EXPECT_THAT(eye(2, {}, 0, F32, device), Is(F32, {2, 2}, {1, 0, 0, 1}));
  EXPECT_THAT(eye(2, 3, 1, Bool, device), Is(Bool, {2, 3}, {0, 1, 0, 0, 0, 1}));
  EXPECT_THAT(eye(2, 1, -1, I8, device), Is(I8, {2, 1}, {0, 1}));
  EXPECT_THAT(eye(1, 2, kMinInt, F32, device), Is(F32, {1, 2}, {0, 0}));
  EXPECT_REFUSED(eye(-1), "eye", "negative");
}

TEST_P(Constructors, RunOnTheirDeviceAndCompileNothingForNewNumbers) {
  const auto construct = [&](int n) {
    for (const Tensor& made :
         {full({100}, n, {}, device), full({100}, n + 0.5, {}, device),
          arange(n, 101 * n, n, {}, device), linspace(n, 2 * n, 100, true, F32, device)}) {
      EXPECT_EQ(made.device(), device);
    }
  };
  construct(2);
  reset_stats();
  for (int n = 3; n < 20; ++n) construct(n);
  EXPECT_EQ(stats().bytes_transferred, 0);
  if (device.name() != "reference") {
    EXPECT_EQ(stats().kernels_compiled, 0);
  }
}

}  // namespace
}  // namespace ricci::test
