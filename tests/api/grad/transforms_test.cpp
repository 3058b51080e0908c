#include <cmath>

#include "api/harness.hpp"

namespace ricci::test {
namespace {

SUITE_ON_EVERY_DEVICE(Transforms);

TEST_P(Transforms, FollowLoopsAndBranches) {
  const auto power = [](const Tensor& x) {
    Tensor y = x;
    while (y.item<double>() < 100) y = y * x;
    return y;
  };
  EXPECT_THAT(grad(power)(make(wide, {}, {3})), Is(wide, {}, {5 * 81}));
  EXPECT_THAT(grad(grad(power))(make(wide, {}, {3})), Is(wide, {}, {20 * 27}));
  EXPECT_THAT(grad(grad(grad(power)))(make(wide, {}, {3})), Is(wide, {}, {60 * 9}));
}

TEST_P(Transforms, KeepNestedGradientsApart) {
  const auto outer = [&](const Tensor& x) {
    return x * grad([&](const Tensor& y) { return x + y; })(x);
  };
  EXPECT_THAT(grad(outer)(make(F32, {}, {7})), Is(F32, {}, {1}));
}

TEST_P(Transforms, GiveEachInputAGradientOfItsOwnForm) {
  const Tensor x = list({1, 2}, F16).with_origin({-3});
  const auto [value, gradients] = value_and_grad([](const Tensors& in) {
    return sum(in[0] + in[1] + in[2]);
  })({x, list({3, 4}), list({5, 6}), iota({2, 1}, wide)});
  EXPECT_THAT(value, Is(F32, {}, {21}));
  EXPECT_THAT(gradients[0], Is(F16, {2}, {1, 1}));
  EXPECT_EQ(gradients[0].origin(), Shape{-3});
  gradients[1].fill(9.0);
  EXPECT_THAT(gradients[2], Is(F32, {2}, {1, 1}));
  EXPECT_THAT(gradients[3], Is(wide, {2, 1}, {0, 0}));
}

TEST_P(Transforms, CrossDevices) {
  const Tensor gradient =
      grad([&](const Tensor& x) { return sum(x.to(other_device) * 3); })(list({1}));
  EXPECT_THAT(gradient, Is(F32, {1}, {3}));
  EXPECT_EQ(gradient.device(), device);
}

TEST_P(Transforms, APullbackTakesAnyCotangentAnyNumberOfTimes) {
  const Formula both("s := x[i]^2; y[i] := x[i] * s", {.outputs = {"s", "y"}});
  const auto [outputs, pullback] =
      vjp([&](const Tensors& in) { return both.run({{"x", in[0]}}); }, {list({1, 2})});
  const Tensor one = make(F32, {}, {1});
  EXPECT_THAT(pullback({one, list({0, 0})})[0], Is(F32, {2}, {2, 4}));
  EXPECT_THAT(pullback({one * 0, one.broadcast_to({2})})[0], Is(F32, {2}, {11, 17}));
  EXPECT_REFUSED(pullback({one}), "2 outputs", "1 cotangents");
  EXPECT_REFUSED(pullback({one, list({1})}), "cotangent 1", "(1,)", "(2,)");
  EXPECT_REFUSED(pullback({one.to(other_device), list({1, 1})}), "cotangent 0", "to(");
  const auto first = [&](const Tensor& x) { return both.run({{"x", x}})[0]; };
  EXPECT_THAT(grad(first)(list({1, 2})), Is(F32, {2}, {2, 4}));
}

TEST_P(Transforms, JvpGivesTangentsAndHessianProducts) {
  const auto cubes = [](const Tensors& in) { return sum(in[0] * in[0] * in[0]); };
  const Jvp slope = jvp([&](const Tensors& in) { return Tensors{cubes(in), argmax(in[0])}; },
                        {list({1, 2})}, {list({1, 10})});
  EXPECT_THAT(slope.outputs[0], Is(F32, {}, {9}));
  EXPECT_THAT(slope.tangents[0], Is(F32, {}, {123}));
  EXPECT_THAT(slope.tangents[1], Is(F32, {}, {0}));
  EXPECT_THAT(jvp(grad(cubes), {list({1, 2})}, {list({1, 10})}).tangents[0],
              Is(F32, {2}, {6, 120}));
}

TEST_P(Transforms, RefuseWhatHasNoGradient) {
  const auto total = [](const Tensor& x) { return sum(x); };
  EXPECT_REFUSED(grad([](const Tensor& x) { return x; })(list({1})), "scalar", "(1,)");
  EXPECT_REFUSED(grad([](const Tensor& x) { return argmax(x); })(list({1})), "scalar", "i64");
  EXPECT_REFUSED(grad(total)(list({1}, I32)), "input 0", "i32");
  EXPECT_THAT(grad(total)(list({1})), Is(F32, {1}, {1}));
}

TEST_P(Transforms, ACustomRuleServesEveryOrder) {
  // A cube that claims the slope of a square.
  const Function cube =
      custom_vjp([](const Tensors& in) { return Tensors{in[0] * in[0] * in[0]}; },
                 [](const Tensors& in) { return OutputsAndResiduals{{in[0] * in[0] * in[0]}, in}; },
                 [](const Tensors& kept, const Tensors& g) { return Tensors{2 * kept[0] * g[0]}; });
  const auto call = [&](const Tensor& x) { return cube({x})[0]; };
  EXPECT_THAT(call(make(F32, {}, {5})), Is(F32, {}, {125}));
  EXPECT_THAT(grad(call)(make(F32, {}, {5})), Is(F32, {}, {10}));
  EXPECT_THAT(grad(grad(call))(make(F32, {}, {5})), Is(F32, {}, {2}));
  EXPECT_REFUSED(check_gradients(cube, {list({1, 2, 3}, wide)}), "order 1", "input 0");
  EXPECT_REFUSED(check_gradients(cube, {list({1, 2, 3}, F32)}), "order 1", "input 0");
}

TEST_P(Transforms, CheckGradientsFindsAWrongSecondDerivative) {
  const auto square = [](const Tensors& in) { return Tensors{in[0] * in[0]}; };
  const Function frozen = custom_vjp(
      square, [&](const Tensors& in) { return OutputsAndResiduals{square(in), in}; },
      [](const Tensors& kept, const Tensors& g) {
        return Tensors{2 * stop_gradient(kept[0]) * g[0]};
      });
  check_gradients(frozen, {list({1, 2}, wide)});
  EXPECT_REFUSED(check_gradients(frozen, {list({1, 2}, wide)}, {.order = 2}), "order 2");
}

TEST_P(Transforms, ComputeOnlyWhatIsAskedFor) {
  const Tensor a = iota({8, 8});
  const auto launches_for = [&](const Tensors& inputs) {
    const Vjp product = vjp(
        [&](const Tensors& in) {
          return Tensors{matmul(in[0], in.size() > 1 ? in[1] : a), exp(a)};
        },
        inputs);
    reset_stats();
    product.pullback({a, a});
    return stats().launches;
  };
  EXPECT_EQ(2 * launches_for({a}), launches_for({a, a.copy()}));
}

SUITE_ON(planned_devices(), Memory, OnDevice);

TEST_P(Memory, IsReleasedAsTheBackwardPassGoes) {
  constexpr int kLayers = 40;
  const Tensor x = ones({1 << 16}, F32, device);
  const Tensors weights(kLayers, x);
  const auto chain = [&](const Tensors& w) {
    static const Formula layer("y[i] := tanh(h[i] * w[i])");
    Tensor h = x;
    for (const Tensor& weight : w) h = layer({{"h", h}, {"w", weight}});
    return sum(h);
  };
  reset_stats();
  const std::int64_t held = stats().peak_bytes;
  // Each layer's gradient takes the place of its activation.
  const Tensors gradients = grad(chain)(weights);
  EXPECT_LE(stats().peak_bytes - held, (kLayers + 5) * x.size() * 4);
}

}  // namespace
}  // namespace ricci::test
