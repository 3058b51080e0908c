// `jit`, `vmap`, `checkpoint` and `scan` from C++. The package's tests try them on random programs.
#include <optional>

#include "api/harness.hpp"

namespace ricci::test {
namespace {

SUITE_ON_EVERY_DEVICE(WholePrograms);

TEST_P(WholePrograms, TraceOnceForEachShapeAndReadWhatTheyCapture) {
  const Tensor scale = list({2});
  int traces = 0;
  const Jitted f = jit([&](const Tensors& in) {
    ++traces;
    return Tensors{sum(in[0].flip() * scale), in[0] + 1};
  });
  EXPECT_THAT(f({list({1, 2})})[0], Is(F32, {}, {6}));
  scale.fill(10.0);
  EXPECT_THAT(f({list({3, 4})}), testing::ElementsAre(Is(F32, {}, {70}), Is(F32, {2}, {4, 5})));
  EXPECT_EQ(traces, 1);
  EXPECT_THAT(f({list({1, 2, 3})})[0], Is(F32, {}, {60}));
  EXPECT_EQ(traces, 2);
}

TEST_P(WholePrograms, WriteThroughArgumentsThatOverlap) {
  const Jitted shift = jit([](const Tensors& in) {
    in[0].copy_from(in[1] * 2);
    return Tensors{sum(in[1])};
  });
  const Tensor x = iota({4});
  const Tensor head = x.slice(0, {.stop = 3});
  EXPECT_THAT(shift({head, list({1, 1, 1})})[0], Is(F32, {}, {3}));
  EXPECT_THAT(shift({head, x.slice(0, {.start = 1})})[0], Is(F32, {}, {13}));
  EXPECT_THAT(x, Is(F32, {4}, {4, 4, 6, 3}));
}

TEST_P(WholePrograms, RefuseToGiveAValueWhileTracing) {
  const Jitted f = jit([](const Tensors& in) { return Tensors{in[0] * in[0].item<double>()}; });
  EXPECT_REFUSED(f({list({1})}), "jit: reading a tensor's values");
  EXPECT_THAT(list({1}) + 1, Is(F32, {1}, {2}));
}

TEST_P(WholePrograms, TrainAsEagerCodeDoes) {
  const auto train = [&](bool is_compiled) {
    nn::manual_seed(1);
    nn::Linear layer(3, 2);
    layer.to(device);
    const optim::AdamW optimizer(layer.parameters(), {.lr = optim::step_decay(0.1, 2)});
    const Function step = [&](const Tensors& in) {
      return Tensors{optimizer.minimize([&] { return mean(tanh(layer(in[0]))); })};
    };
    const Function run = is_compiled ? jit(step) : step;
    Tensors losses;
    for (int n = 0; n < 5; ++n) losses.push_back(run({iota({4, 3}) / (10 + n)})[0]);
    EXPECT_EQ(optimizer.steps(), 5);
    return stack(losses);
  };
  EXPECT_THAT(train(true), Is(train(false), 1e-5));
}

TEST_P(WholePrograms, GiveEachExampleItsGradient) {
  const Function loss = [](const Tensors& in) { return Tensors{sum(in[0] * in[1] * in[1])}; };
  const Function slope = [&](const Tensors& in) {
    return Tensors{vjp(loss, in).pullback({make(F32, {}, {1})})[1]};
  };
  const Function each = vmap(slope, {1, std::nullopt});
  for (const Function& f : {each, Function(jit(each))})
    EXPECT_THAT(f({iota({2, 3}), list({1, 10})})[0], Is(F32, {3, 2}, {0, 60, 2, 80, 4, 100}));
  EXPECT_REFUSED(vmap(loss)({iota({2}), iota({3})}), "vmap: ");
}

TEST_P(WholePrograms, ScanWithAGradientUnderCheckpoint) {
  const Function horner = [&](const Tensors& in) {
    const auto step = [&](const Tensors& carry, const Tensors& x) {
      return CarryAndOutputs{{carry[0] * in[0] + x[0]}, {carry[0]}};
    };
    const auto [last, before] = scan(step, {make(F32, {}, {0})}, {in[1]}, {.reverse = true});
    return Tensors{last[0], before[0]};
  };
  for (const Function& f : {horner, checkpoint(horner), Function(jit(horner))}) {
    const auto [outputs, pullback] = vjp(f, {make(F32, {}, {2}), list({1, 3, 5})});
    EXPECT_THAT(outputs, testing::ElementsAre(Is(F32, {}, {27}), Is(F32, {3}, {13, 5, 0})));
    EXPECT_THAT(pullback({make(F32, {}, {1}), list({0, 0, 0})}),
                testing::ElementsAre(Is(F32, {}, {23}), Is(F32, {3}, {1, 2, 4})));
  }
}

TEST_P(WholePrograms, HaveJacobiansAndHessians) {
  const Function products = [](const Tensors& in) { return Tensors{cumprod(in[0], 0)}; };
  for (const Function& f : {jacrev(products), jacfwd(products), Function(jit(jacrev(products)))})
    EXPECT_THAT(f({list({2, 0, 5})})[0], Is(F32, {3, 3}, {1, 0, 0, 0, 2, 0, 0, 10, 0}));
  const Function total = [&](const Tensors& in) { return Tensors{sum(products(in)[0])}; };
  EXPECT_THAT(hessian(total)({list({2, 3, 5})})[0], Is(F32, {3, 3}, {0, 6, 3, 6, 0, 2, 3, 2, 0}));
}

}  // namespace
}  // namespace ricci::test
