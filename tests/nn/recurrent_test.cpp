#include "nn/layer_harness.hpp"

namespace ricci::test {
namespace {

SUITE_ON(tested_devices(), Recurrent, LayerTest);
SUITE_ON(planned_devices(), PlannedRecurrent, LayerTest);

constexpr std::int64_t kFeatures = 3;
constexpr std::int64_t kHidden = 5;
constexpr std::array<std::int64_t, 3> kGateCounts = {1, 3, 4};

Tensors weights_for(std::int64_t gates, int layers, int directions, const Device& device,
                    DType dtype = F32) {
  Tensors weights;
  const std::int64_t rows = gates * kHidden;
  for (int run = 0; run < layers * directions; ++run) {
    const std::int64_t width = run < directions ? kFeatures : directions * kHidden;
    for (const Shape& shape : {Shape{rows, width}, {rows, kHidden}, {rows}, {rows}}) {
      weights.push_back((noise(shape, dtype) / (2.0 + run)).to(device));
    }
  }
  return weights;
}

/// The layer that has `gates`. `in` holds the input, the initial state and then the weights.
Tensors run(std::int64_t gates, const Tensors& in, const F::RecurrentOptions& options) {
  const Tensors weights(in.begin() + 2, in.end());
  if (gates == 4) {
    const auto [y, h, c] = F::lstm(in[0], F::LstmState{in[1], -in[1]}, weights, options);
    return {y, h, c};
  }
  const auto [y, h] =
      gates == 3 ? F::gru(in[0], in[1], weights, options) : F::rnn(in[0], in[1], weights, options);
  return {y, h};
}

/// For four steps of three sequences, in both directions.
Tensors arguments_for(std::int64_t gates, int layers, const Device& device, DType dtype = F32) {
  Tensors in = weights_for(gates, layers, 2, device, dtype);
  in.insert(in.begin(), {noise({4, 3, kFeatures}, dtype).to(device),
                         noise({std::int64_t{2} * layers, 3, kHidden}, dtype).to(device)});
  return in;
}

TEST_P(Recurrent, CarriesItsStateInBothDirections) {
  const Tensor one = make(F32, {1, 1}, {1});
  const Tensor ten = make(F32, {1, 1}, {10});
  const auto [y, h] = F::rnn(make(F32, {3, 1}, {1, 2, 3}), {}, {one, ten, one, ten},
                             {.bidirectional = true}, "relu");
  EXPECT_THAT(y, Is(F32, {3, 2}, {1, 321, 12, 32, 123, 3}));
  EXPECT_THAT(h, Is(F32, {2, 1}, {123, 321}));
}

TEST_P(Recurrent, HasTheGatesOfAnLstmInOrder) {
  const Tensors w = weights_for(4, 1, 1, device);
  const Tensor x = noise({1, kFeatures}).to(device);
  const Tensor h = noise({1, kHidden}).to(device);
  const Tensor all = (F::linear(x, w[0], w[2]) + F::linear(h, w[1], w[3])).reshape({4, 1, -1});
  const Tensor c = sigmoid(all.index({1})) * -h + sigmoid(all.index({0})) * tanh(all.index({2}));
  const F::LstmResult result = F::lstm(x, F::LstmState{h, -h}, w);
  EXPECT_THAT(result.c, Is(c, 1e-5));
  EXPECT_THAT(result.y, Is(sigmoid(all.index({3})) * tanh(c), 1e-5));
}

TEST(RecurrentLengths, MakeEachSequenceRunAsItWouldAlone) {
  const Device device = "reference";
  const std::vector<std::int64_t> lengths = {2, 4, 0};
  const F::RecurrentOptions options = {.bidirectional = true,
                                       .lengths = from_vector(lengths).to(device)};
  for (const std::int64_t gates : kGateCounts) {
    const Tensors in = arguments_for(gates, 2, device);
    in[0].index({Slice{.start = 2}, 0}).fill(kNan);
    const auto [all, pullback] = vjp([&](const Tensors& x) { return run(gates, x, options); }, in);
    for (const Tensor& gradient : pullback(all)) EXPECT_FALSE(any(isnan(gradient)).item<bool>());

    Tensors first = in;
    first[0] = in[0].index({Slice{.stop = 2}, 0});
    first[1] = in[1].index({Slice{}, 0});
    const Tensors alone = run(gates, first, {.bidirectional = true});
    EXPECT_THAT(all[0].index({Slice{.stop = 2}, 0}), Is(alone[0], 1e-6));
    EXPECT_THAT(all.back().index({Slice{}, 0}), Is(alone.back(), 1e-6));
    EXPECT_FALSE(any(all[0].index({Slice{.start = 2}, 0})).item<bool>());
    EXPECT_THAT(all[1].index({Slice{}, 2}), Is(in[1].index({Slice{}, 2})));
  }
}

TEST(RecurrentRule, ServesHigherDerivatives) {
  const Device device = "reference";
  const F::RecurrentOptions options = {.bidirectional = true,
                                       .lengths = from_vector<int>({3, 4, 1}).to(device)};
  for (const std::int64_t gates : kGateCounts) {
    EXPECT_NO_THROW(check_gradients([&](const Tensors& in) { return run(gates, in, options); },
                                    arguments_for(gates, 1, device, F64), {.order = 2}));
  }
}

TEST(RecurrentDropout, AppliesBetweenLayersOnly) {
  const Tensors w = weights_for(3, 2, 1, "reference");
  const Tensor x = noise({4, 3, kFeatures}).to("reference");
  const Tensor key = random::key(8);
  const Tensor middle = F::gru(x, {}, {w.begin(), w.begin() + 4}, {.dropout = 0.5}).y;
  const Tensor dropped = F::dropout(middle, {.key = random::fold_in(key, 1)});
  EXPECT_THAT(F::gru(x, {}, w, {.dropout = 0.5, .key = key}).y,
              Is(F::gru(dropped, {}, {w.begin() + 4, w.end()}).y));
  EXPECT_THAT(F::gru(x, {}, w, {.dropout = 0.5, .training = false}).y, Is(F::gru(x, {}, w).y));
}

TEST_P(Recurrent, KeepsTheStateOfHalfPrecisionInputsInF32) {
  // In f16, 2048 + 1 is 2048.
  const Tensor one = make(F16, {1, 1}, {1});
  const Tensor x = make(F16, {5, 1}, {2048, 1, 1, 1, 1});
  EXPECT_THAT(F::rnn(x, {}, {one, one}, {}, "relu").h, Is(F16, {1, 1}, {2052}));
}

TEST_P(Recurrent, RefusesInItsOwnWords) {
  const Tensor x = iota({4, 2, kFeatures});
  const Tensors w = weights_for(4, 1, 1, device);
  EXPECT_REFUSED(F::lstm(x, {}, {w[0], w[1], w[2]}), "lstm: there are 3 weights", "needs 4");
  EXPECT_REFUSED(F::gru(x, {}, w), "gru: weights[0] has shape (20, 3)", "(15, 3)", "weight_ih");
  EXPECT_REFUSED(F::lstm(x, {}, weights_for(4, 1, 2, device)), "weights[4]", "set bidirectional");
  EXPECT_REFUSED(F::lstm(x, {}, weights_for(4, 1, 1, other_device)), "lstm: weights[0] is on");
  EXPECT_REFUSED(F::lstm(x, F::LstmState{iota({1, 2, 5}), x}, w), "c has shape", "(1, 2, 5)");
  EXPECT_REFUSED(F::lstm(x, {}, w, {.lengths = list({4, 5}, I32)}), "lengths holds 5", "4 steps");
  EXPECT_REFUSED(F::lstm(x, {}, w, {.lengths = list({4}, I32)}), "one for each sequence");
  EXPECT_REFUSED(F::lstm(iota({0, 2, kFeatures}), {}, w), "input has no steps");
  EXPECT_REFUSED(F::rnn(x, {}, w, {}, "gelu"), "nonlinearity must be");
}

TEST_P(PlannedRecurrent, AgreesWithTheReference) {
  for (const std::int64_t gates : kGateCounts) {
    const auto layer = [&](const Tensors& in, const Tensors& lengths) {
      return run(gates, in, {.bidirectional = true, .lengths = lengths[0]});
    };
    expect_as_on_reference(layer, arguments_for(gates, 1, "cpu"), {from_vector<int>({3, 4, 1})});
  }
}

}  // namespace
}  // namespace ricci::test
