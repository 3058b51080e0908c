#include "nn/layer_harness.hpp"

namespace ricci::test {
namespace {

class PoolTest : public LayerTest {
 protected:
  Tensor row(const Values& values, DType dtype = F32) const {
    return list(values, dtype).unsqueeze(0);
  }

  static Tensor slope(const std::function<Tensor(const Tensor&)>& pool, const Tensor& x) {
    return grad([&](const Tensor& input) { return sum(pool(input)); })(x);
  }
};

SUITE_ON(tested_devices(), Pooling, PoolTest);

TEST_P(Pooling, SendsTheGradientToTheFirstMaximumOfEachWindow) {
  const auto pool = [](const Tensor& x) { return F::max_pool1d(x, 2, {.stride = 1}); };
  EXPECT_THAT(slope(pool, row({1, 5, 2})), Is(row({0, 2, 0})));
  EXPECT_THAT(slope(pool, row({3, 3, 3})), Is(row({1, 1, 0})));
  EXPECT_THAT(slope([](const Tensor& x) { return F::max_pool2d(x, 2); },
                    make(F32, {1, 2, 2}, {0, 1, 1, 1})),
              Is(F32, {1, 2, 2}, {0, 1, 0, 0}));
  EXPECT_THAT(slope([](const Tensor& x) { return F::adaptive_max_pool1d(x, 2); }, row({3, 3, 3})),
              Is(row({1, 1, 0})));
}

TEST_P(Pooling, KeepsNanWhereverItStands) {
  const auto [values, indices] = F::max_pool1d_with_indices(row({0, kNan, kNan, 0, kNan, kNan}), 2);
  EXPECT_THAT(values, Is(row({kNan, kNan, kNan})));
  EXPECT_THAT(indices, Is(row({1, 2, 5}, I64)));
  EXPECT_THAT(F::adaptive_max_pool1d(row({0, 1, kNan}), 2), Is(row({1, kNan})));
}

TEST_P(Pooling, NeverChoosesThePadding) {
  const auto [values, indices] =
      F::max_pool1d_with_indices(row({-kInf, -2, -3}), 2, {.padding = 1});
  EXPECT_THAT(values, Is(row({-kInf, -2})));
  EXPECT_THAT(indices, Is(row({0, 1}, I64)));
  EXPECT_THAT(F::max_pool1d(row({-128, -2, -3}, I8), 2, {.padding = 1}), Is(row({-128, -2}, I8)));
}

TEST_P(Pooling, GivesMinusInfinityForAWindowThatStepsOverTheInput) {
  const auto pool = [](const Tensors& in) {
    return Tensors{F::max_pool1d(in[0], 2, {.padding = 1, .dilation = 3})};
  };
  const auto [y, pullback] = vjp(pool, {row({1, 2})});
  EXPECT_THAT(y[0], Is(row({-kInf})));
  EXPECT_THAT(pullback({row({1})})[0], Is(row({0, 0})));
}

TEST_P(Pooling, CountsPaddingButNoOverhangInTheDivisor) {
  const Tensor x = ones({1, 9}, F32, device);
  F::AvgPoolOptions options = {.stride = 3, .padding = 3, .ceil_mode = true};
  EXPECT_THAT(F::avg_pool1d(x, 7, options), Is(row({4. / 7, 1, 6. / 7, 0.5}), 1e-6));
  options.count_include_pad = false;
  EXPECT_THAT(F::avg_pool1d(x, 7, options), Is(row({1, 1, 1, 1}), 1e-6));
  options.divisor_override = 2;
  EXPECT_THAT(F::avg_pool1d(x, 7, options), Is(row({2, 3.5, 3, 1.5})));
}

TEST_P(Pooling, DropsALastWindowThatStartsInThePadding) {
  EXPECT_THAT(F::max_pool1d(iota({1, 5}), 2, {.ceil_mode = true}), Is(row({1, 3, 4})));
  EXPECT_THAT(F::max_pool1d(iota({1, 5}), 2, {.padding = 1, .ceil_mode = true}),
              Is(row({0, 2, 4})));
}

TEST_P(Pooling, AveragesHalfFloatsWhoseSumWouldOverflow) {
  const Tensor x = full({1, 5, 5}, 60000.0, F16, device);
  EXPECT_THAT(F::avg_pool2d(x, 5), Is(F16, {1, 1, 1}, {60000}));
  EXPECT_THAT(F::adaptive_avg_pool2d(x, 2), Is(F16, {1, 2, 2}, Values(4, 60000)));
  EXPECT_THAT(F::lp_pool1d(row({300, 400}, F16), 2, 2), Is(row({500}, F16)));
}

TEST_P(Pooling, TakesNormsWithNoSlopeAtZero) {
  const Tensor x = row({3, -4, 0, 0});
  const auto pool = [](const Tensor& input) { return F::lp_pool1d(input, 2, 2); };
  EXPECT_THAT(pool(x), Is(row({5, 0}), 1e-6));
  EXPECT_THAT(slope(pool, x), Is(row({0.6, -0.8, 0, 0}), 1e-6));
  EXPECT_THAT(F::lp_pool1d(x, kInf, 2), Is(row({4, 0})));
  EXPECT_THAT(F::lp_pool1d(x, -kInf, 2), Is(row({3, 0})));
}

TEST_P(Pooling, AdaptsWindowsThatOverlap) {
  const Tensor x = row({1, 2, 6, 4, kInf});
  EXPECT_THAT(F::adaptive_avg_pool1d(x, 3), Is(row({1.5, 4, kInf}), 1e-6));
  const auto [values, indices] = F::adaptive_max_pool1d_with_indices(x, 3);
  EXPECT_THAT(values, Is(row({2, 6, kInf})));
  EXPECT_THAT(indices, Is(row({1, 2, 4}, I64)));
  EXPECT_THAT(F::adaptive_avg_pool2d(iota({1, 2, 2}), {std::nullopt, 1}),
              Is(F32, {1, 2, 1}, {0.5, 2.5}));
}

TEST_P(Pooling, TakesEmptyBatchesAndSizes) {
  const Tensor x = zeros({0, 2, 5, 5}, F32, device);
  EXPECT_EQ(F::max_pool2d_with_indices(x, 2).indices.shape(), (Shape{0, 2, 2, 2}));
  EXPECT_EQ(F::avg_pool2d(x, 2).shape(), (Shape{0, 2, 2, 2}));
  EXPECT_EQ(F::adaptive_max_pool2d(x, 3).shape(), (Shape{0, 2, 3, 3}));
  EXPECT_THAT(
      slope([](const Tensor& input) { return F::adaptive_avg_pool1d(input, 0); }, row({1, 2})),
      Is(row({0, 0})));
}

TEST_P(Pooling, RefusesInItsOwnWords) {
  const Tensor x = zeros({2, 4, 5, 5}, F32, device);
  EXPECT_REFUSED(F::max_pool1d(x, 2), "max_pool1d: input must have the axes");
  EXPECT_REFUSED(F::max_pool2d(x, 0), "max_pool2d: kernel_size must be at least 1");
  EXPECT_REFUSED(F::max_pool2d(x, 2, {.stride = 0}), "stride must be at least 1");
  EXPECT_REFUSED(F::max_pool2d(x, 3, {.padding = 2}), "at most half of kernel_size");
  EXPECT_REFUSED(F::max_pool2d(zeros_like(x, Bool), 2), "must hold numbers");
  EXPECT_REFUSED(F::avg_pool2d(x, {2, 6}), "avg_pool2d: the kernel is larger", "width");
  EXPECT_REFUSED(F::avg_pool2d(x, 2, {.divisor_override = 0}), "must not be 0");
  EXPECT_REFUSED(F::avg_pool2d(zeros_like(x, U8), 2), "must hold floats");
  EXPECT_REFUSED(F::lp_pool2d(x, 0, 2), "lp_pool2d: norm_type");
  EXPECT_REFUSED(F::adaptive_avg_pool2d(x, -1), "output_size must be at least 0");
  EXPECT_REFUSED(F::adaptive_max_pool2d(x.slice(2, {0, 0}), 1), "may be empty");
}

SUITE_ON(planned_devices(), PlannedPooling, LayerTest);

TEST_P(PlannedPooling, AgreesWithReferenceOnMaxima) {
  const Tensor ties = whole_numbers({2, 9, 10, 5}, -2, 3);
  expect_as_on_reference(LAYER(F::max_pool2d(in[0], 3, {.stride = 2, .padding = 1})), {ties});
  expect_as_on_reference(LAYER(F::max_pool3d(in[0].permute({3, 0, 1, 2}), 2,
                                             {.dilation = {1, 2, 1}, .ceil_mode = true})),
                         {ties});
  expect_as_on_reference(LAYER(F::adaptive_max_pool2d(in[0], {3, 7})), {ties});
}

TEST_P(PlannedPooling, AgreesWithReferenceOnSums) {
  const Tensor x = noise({2, 5, 9, 10});
  expect_as_on_reference(LAYER(F::avg_pool2d(in[0], 4, {2, 1, true, false})), {x});
  expect_as_on_reference(LAYER(F::lp_pool2d(in[0], 4, 2, {.ceil_mode = true})), {x});
  expect_as_on_reference(LAYER(F::adaptive_avg_pool3d(in[0], {2, 4, 13})), {x});
}

}  // namespace
}  // namespace ricci::test
