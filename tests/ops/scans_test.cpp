#include <cmath>

#include "api/harness.hpp"

namespace ricci::test {
namespace {

SUITE_ON_EVERY_DEVICE(Scans);

Tensor gradient_of(const std::function<Tensor(const Tensor&)>& function, const Tensor& x) {
  return grad([&](const Tensor& traced) { return sum(function(traced)); })(x);
}

TEST_P(Scans, RunAlongAnyAxisOfAnyView) {
  for (const Tensor& x : layouts_of(iota({2, 3}))) {
    EXPECT_THAT(cumsum(x, 0), Is(F32, {2, 3}, {0, 1, 2, 3, 5, 7}));
    EXPECT_THAT(cumsum(x, -1), Is(F32, {2, 3}, {0, 1, 3, 3, 7, 12}));
    EXPECT_EQ(cumsum(x, 0).origin(), (Shape{0, 0}));
  }
  EXPECT_THAT(cumsum(list({2}).broadcast_to({3}), 0), Is(F32, {3}, {2, 4, 6}));
  EXPECT_THAT(cumprod(list({2, -3, 0.5}), 0), Is(F32, {3}, {2, -6, -3}));
  EXPECT_THAT(logcumsumexp(list({0, 0, 1000}), 0), Is(F32, {3}, {0, std::log(2), 1000}, 1e-6));
  EXPECT_REFUSED(cumsum(iota({2, 3}), 2), "cumsum", "axis 2", "(2, 3)");
}

TEST_P(Scans, TakeEmptyTensorsAndScalars) {
  EXPECT_THAT(cumsum(iota({0, 3}), 0), Is(F32, {0, 3}, {}));
  EXPECT_THAT(cumprod(iota({0, 3}, U8), 1), Is(I64, {0, 3}, {}));
  EXPECT_THAT(logcumsumexp(make(F32, {}, {3}), -1), Is(F32, {}, {3}));
  EXPECT_REFUSED(cumsum(make(F32, {}, {3}), 1), "cumsum", "axis 1");
  const auto running = [](const Tensor& x) { return cumprod(x, 0); };
  EXPECT_THAT(gradient_of(running, iota({0, 3})), Is(F32, {0, 3}, {}));
  EXPECT_THAT(gradient_of(running, make(F32, {}, {3})), Is(F32, {}, {1}));
}

TEST_P(Scans, WidenIntegersAndKeepFloats) {
  for (const DType dtype : all_types()) {
    EXPECT_THAT(cumsum(list({1, 0, 1, 1}, dtype), 0),
                Is(is_float(dtype) ? dtype : I64, {4}, {1, 1, 2, 3}));
  }
  EXPECT_THAT(cumprod(list({200, 200}, U8), 0), Is(I64, {2}, {200, 40000}));
  EXPECT_THAT(cumsum(list({200.5, 200.5}), 0, U8), Is(U8, {2}, {200, 144}));
  EXPECT_THAT(logcumsumexp(list({0, 0}, I32), 0), Is(F32, {2}, {0, std::log(2)}, 1e-6));
  EXPECT_THAT(cumprod(list({256, 256, 0x1p-8}, F16), 0), Is(F16, {3}, {256, kInf, 256}));
}

TEST_P(Scans, FollowIeeeForSpecialValues) {
  EXPECT_THAT(cumsum(list({1, kInf, -kInf}), 0), Is(F32, {3}, {1, kInf, kNan}));
  EXPECT_TRUE(std::signbit(values_of(cumsum(list({-0.0, -0.0, 1}), 0))[1]));
  EXPECT_THAT(cumprod(list({-kInf, 2, 0}), 0), Is(F32, {3}, {-kInf, -kInf, kNan}));
  EXPECT_THAT(logcumsumexp(list({-kInf, -kInf, 2}), 0), Is(F32, {3}, {-kInf, -kInf, 2}));
  EXPECT_THAT(logcumsumexp(list({kInf, kInf, kNan, 1}), 0), Is(F32, {4}, {kInf, kInf, kNan, kNan}));
}

TEST_P(Scans, AZeroOutlastsFactorsWhoseProductOverflows) {
  const Tensor x = iota({3000});
  EXPECT_THAT(cumprod(x, 0), Is(F32, {3000}, Values(3000, 0)));
  EXPECT_THAT(cumprod(x.astype(wide) * (has_f64 ? 1e200 : 1e30), 0),
              Is(wide, {3000}, Values(3000, 0)));
  const Values gradient = values_of(gradient_of([](const Tensor& t) { return cumprod(t, 0); }, x));
  EXPECT_EQ(gradient[0], kInf);
  EXPECT_EQ(std::ranges::count(gradient, 0), 2999);
  EXPECT_THAT(cumprod(list({0x1p-120, 0x1p120, 0x1p120, 0x1p-125, 0x1p-115}), 0),
              Is(F32, {5}, {0x1p-120, 1, 0x1p120, 0x1p-5, 0x1p-120}));
}

TEST_P(Scans, GradientsAreExactAtZerosAndMinusInfinity) {
  const auto products = [](const Tensor& x) { return cumprod(x, 0); };
  EXPECT_THAT(gradient_of(products, list({2, 0, 3, 0, 5})), Is(F32, {5}, {1, 8, 0, 0, 0}));
  const auto logs = [](const Tensor& x) { return logcumsumexp(x, 0); };
  EXPECT_THAT(gradient_of(logs, list({-kInf, -kInf, 0, -kInf, 0})),
              Is(F32, {5}, {0, 0, 2.5, 0, 0.5}, 1e-6));
}

TEST_P(Scans, HaveGradientsOfHigherOrders) {
  const Tensor x = make(wide, {2, 4}, {0.5, 0, -1.5, 0, 1, 0.25, 0.75, -1});
  const CheckOptions options = {.order = has_f64 ? 3 : 2};
  check_gradients([](const Tensors& t) { return Tensors{abs2(cumsum(t[0], 0))}; }, {x}, options);
  check_gradients([](const Tensors& t) { return Tensors{cumprod(t[0], 1)}; }, {x}, options);
  check_gradients([](const Tensors& t) { return Tensors{logcumsumexp(t[0], 1)}; }, {x}, options);
}

TEST_P(Scans, RefuseAGradientWhoseResultWasOverwritten) {
  const Vjp scan = vjp([](const Tensors& t) { return Tensors{cumprod(t[0], 0)}; }, {list({1, 2})});
  scan.outputs[0].fill(0);
  EXPECT_REFUSED(scan.pullback({list({1, 1})}), "overwritten");
}

SUITE_ON_EVERY_DEVICE(Sorts);

TEST_P(Sorts, RunAlongAnyAxisOfAnyView) {
  for (const Tensor& x : layouts_of(make(F32, {2, 3}, {3, 1, 2, 0, 5, 4}))) {
    const auto [values, indices] = sort(x);
    EXPECT_THAT(values, Is(F32, {2, 3}, {1, 2, 3, 0, 4, 5}));
    EXPECT_THAT(indices, Is(I64, {2, 3}, {1, 2, 0, 0, 2, 1}));
    EXPECT_EQ(values.origin(), (Shape{0, 0}));
    EXPECT_THAT(argsort(x, 0), Is(I64, {2, 3}, {1, 0, 0, 0, 1, 1}));
    EXPECT_THAT(sort_values(x, 0, true), Is(F32, {2, 3}, {3, 5, 4, 0, 1, 2}));
  }
  EXPECT_REFUSED(argsort(iota({2, 3}), -3), "argsort", "axis -3", "(2, 3)");
}

TEST_P(Sorts, KeepEqualsInOrderWithNanGreatest) {
  const Tensor x = list({-kNan, 0, kInf, -0.0, kNan, -kInf, 0, -1e-42});
  EXPECT_THAT(argsort(x), Is(I64, {8}, {5, 7, 1, 3, 6, 2, 0, 4}));
  EXPECT_THAT(argsort(x, 0, true), Is(I64, {8}, {0, 4, 2, 1, 3, 6, 7, 5}));
  EXPECT_TRUE(std::signbit(values_of(sort(x).values)[3]));
  EXPECT_THAT(topk(x, 4).values, Is(F32, {4}, {kNan, kNan, kInf, 0}));
  EXPECT_THAT(topk(x, 3, 0, false).indices, Is(I64, {3}, {5, 7, 1}));
}

TEST_P(Sorts, OrderTheWholeRangeOfEachType) {
  const Tensor x = list({kInf, 0, -kInf, kInf, 0});
  for (const DType dtype : all_types()) {
    const Values order = dtype == Bool        ? Values{1, 4, 0, 2, 3}
                         : is_unsigned(dtype) ? Values{1, 2, 4, 0, 3}
                                              : Values{2, 1, 4, 0, 3};
    EXPECT_THAT(argsort(x.astype(dtype)), Is(I64, {5}, order)) << to_string(dtype);
  }
  EXPECT_THAT(sort(list({1, 0, 1}, Bool)).values, Is(Bool, {3}, {0, 1, 1}));
  EXPECT_THAT(sort(list({200, 7}, U8)).values, Is(U8, {2}, {7, 200}));
}

TEST_P(Sorts, TakeEmptyTensorsAndScalars) {
  EXPECT_THAT(sort(iota({3, 0})).values, Is(F32, {3, 0}, {}));
  EXPECT_THAT(sort_values(iota({3, 0})), Is(F32, {3, 0}, {}));
  EXPECT_THAT(topk(iota({0, 3}), 2).indices, Is(I64, {0, 2}, {}));
  EXPECT_THAT(topk(iota({2, 3}), 0).values, Is(F32, {2, 0}, {}));
  EXPECT_THAT(sort(make(F32, {}, {3})).values, Is(F32, {}, {3}));
  EXPECT_THAT(topk(make(F32, {}, {3}), 1).indices, Is(I64, {}, {0}));
  EXPECT_REFUSED(topk(iota({2, 3}), 4), "topk", "k is 4", "(2, 3)", "from 0 to 3");
  EXPECT_REFUSED(topk(iota({2, 3}), -1), "topk", "k is -1");
}

TEST_P(Sorts, SendEachGradientToWhereItsValueWas) {
  const Tensor x = list({3, 1, 3, 2});
  const Tensor weights = list({10, 20, 30});
  const auto best = [&](const Tensor& t) { return topk(t, 3).values * weights; };
  EXPECT_THAT(gradient_of(best, x), Is(F32, {4}, {10, 0, 20, 30}));
  check_gradients([](const Tensors& t) { return Tensors{abs2(sort(t[0]).values)}; },
                  {list({3, 1, 4, 2}, wide)}, {.order = 2});
}

}  // namespace
}  // namespace ricci::test
