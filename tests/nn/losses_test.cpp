// Losses, and the ops that go by an index.
#include <cmath>

#include "nn/layer_harness.hpp"

namespace ricci::test {
namespace {

SUITE_ON(tested_devices(), Indexing, LayerTest);
SUITE_ON(planned_devices(), PlannedIndexing, LayerTest);
SUITE_ON(tested_devices(), Losses, LayerTest);
SUITE_ON(planned_devices(), PlannedLosses, LayerTest);

TEST_P(Indexing, GathersAndScattersAlongOneAxis) {
  const Tensor x = iota({3, 3});
  const Tensor src = make(F32, {2, 3}, {10, 20, 0, 30, 40, 0});
  for (const Tensor& index : layouts_of(make(I32, {2, 2}, {2, 0, 1, 1}))) {
    EXPECT_THAT(gather(x, 1, index), Is(F32, {2, 2}, {2, 0, 4, 4}));
  }
  const Tensor index = make(U8, {2, 2}, {2, 0, 1, 1});
  EXPECT_THAT(scatter(x, -1, index, src), Is(F32, {3, 3}, {20, 1, 10, 3, 40, 5, 6, 7, 8}));
  EXPECT_THAT(scatter(x, 0, index, 9), Is(F32, {3, 3}, {0, 9, 2, 9, 9, 5, 9, 7, 8}));
  EXPECT_THAT(scatter_add(x, 1, index, src), Is(F32, {3, 3}, {20, 1, 12, 3, 74, 5, 6, 7, 8}));
  EXPECT_THAT(scatter(x, 0, iota({0, 3}, I64), 1), Is(iota({3, 3})));
}

TEST_P(Indexing, GivesNoGradientToWhatAScatterOverwrites) {
  const Tensor index = list({1, 1}, I64);
  const auto total = [&](const Tensors& in) { return sum(scatter(in[0], 0, index, in[1])); };
  const Tensors gradients = grad(total)({iota({3}), iota({2})});
  EXPECT_THAT(gradients[0], Is(F32, {3}, {1, 0, 1}));
  EXPECT_THAT(gradients[1], Is(F32, {2}, {0, 1}));
}

TEST_P(Indexing, EmbeddingAddsUpRepeatsButSparesThePadding) {
  const Tensor ids = list({2, 0, 0, 2, 0}, I64);
  const auto total = [&](const Tensor& table) { return sum(F::embedding(ids, table, -1)); };
  EXPECT_THAT(F::embedding(ids, iota({3, 1}), -1), Is(F32, {5, 1}, {2, 0, 0, 2, 0}));
  EXPECT_THAT(grad(total)(iota({3, 1})), Is(F32, {3, 1}, {3, 0, 0}));
  EXPECT_THAT(F::one_hot(list({2, 0}, U8)), Is(I64, {2, 3}, {0, 0, 1, 1, 0, 0}));
}

TEST_P(Indexing, RefusesInItsOwnWords) {
  const Tensor x = iota({2, 3});
  const Tensor index = make(I64, {2, 2}, {0, 1, 3, -1});
  EXPECT_REFUSED(gather(x, 1, index), "gather: index holds 3 at (1, 0)",
                 "3 positions along axis 1");
  EXPECT_REFUSED(scatter(x, 1, index, 0), "scatter: index holds 3");
  EXPECT_REFUSED(scatter_add(x, 1, index, x), "scatter_add: index holds 3");
  EXPECT_REFUSED(gather(x, 1, iota({3, 1}, I64)), "index has shape (3, 1)", "but axis 1");
  EXPECT_REFUSED(gather(x, 1, x), "gather: index must hold integers");
  EXPECT_REFUSED(scatter(x, 1, index, iota({2, 1})), "src has shape (2, 1)");
  EXPECT_REFUSED(scatter(x, 1, index, index), "src has type i64");
  EXPECT_REFUSED(F::embedding(index, iota({4, 2})), "embedding: input holds -1", "4 rows");
  EXPECT_REFUSED(F::embedding(index, x.to(other_device)), "embedding: weight is on");
  EXPECT_REFUSED(F::embedding(index, x, 2), "padding_idx is 2");
  EXPECT_REFUSED(F::one_hot(index, 2), "one_hot: tensor holds 3", "2 classes");
}

TEST_P(PlannedIndexing, AgreesWithTheReference) {
  expect_as_on_reference(
      LAYER(gather(in[0], 0, rest[0]), scatter(in[0], 0, rest[0], in[1]),
            scatter_add(in[0], 0, rest[0], in[1]), F::embedding(rest[0], in[0], 3)),
      {noise({21, 9}), noise({8, 40}).transpose()}, {whole_numbers({40, 7}, 0, 21, I32)});
}

TEST_P(Losses, CrossEntropyWeighsAndIgnoresClasses) {
  const Tensor x = make(F32, {3, 2}, {0, 0, 1e4, 0, 5, -kInf});
  const Tensor classes = list({0, 1, -100}, I64);
  const Tensor weight = list({3, 1});
  const double first = std::log(2);
  EXPECT_THAT(F::cross_entropy(x, classes, {.reduction = "none"}),
              Is(F32, {3}, {first, 1e4, 0}, 1e-6));
  EXPECT_THAT(F::cross_entropy(x, classes, {weight}), Is(F32, {}, {(3 * first + 1e4) / 4}, 1e-6));
  EXPECT_THAT(F::nll_loss(x + 1, classes, {weight, -100, "sum"}), Is(F32, {}, {-4}));
  const auto loss = [&](const Tensor& logits) { return F::cross_entropy(logits, classes); };
  EXPECT_THAT(grad(loss)(x), Is(F32, {3, 2}, {-0.25, 0.25, 0.5, -0.5, 0, 0}, 1e-6));
}

TEST_P(Losses, HaveAGradientOfZeroWhereAllIsIgnored) {
  const Tensor classes = list({-100, -100}, I64);
  const auto loss = [&](const Tensors& in) { return F::cross_entropy(in[0], classes); };
  const auto [value, gradients] = value_and_grad(loss)({iota({2, 2})});
  EXPECT_THAT(value, Is(F32, {}, {kNan}));
  EXPECT_THAT(gradients[0], Is(F32, {2, 2}, Values(4, 0)));
}

TEST_P(Losses, CompareElements) {
  const Tensor x = list({0.5, -3});
  const Tensor zero = list({0});
  EXPECT_THAT(F::l1_loss(x, zero, {"sum"}), Is(F32, {}, {3.5}));
  EXPECT_THAT(F::huber_loss(x, zero, {"none", 2}), Is(F32, {2}, {0.125, 4}));
  EXPECT_THAT(F::smooth_l1_loss(x, zero, {"none", 2}), Is(F32, {2}, {0.0625, 2}));
  EXPECT_THAT(F::binary_cross_entropy_with_logits(list({1e4, -1e4}), list({0, 0})),
              Is(F32, {}, {5e3}));
  // One square is beyond f16, but the mean is not.
  EXPECT_THAT(F::mse_loss(list({256, 0}, F16), list({0, 0}, F16)), Is(F16, {}, {32768}));
}

TEST_P(Losses, RefuseInTheirOwnWords) {
  const Tensor x = iota({2, 3});
  const Tensor classes = list({1, 3}, I64);
  EXPECT_REFUSED(F::cross_entropy(x, classes), "cross_entropy: target holds 3 at (1,)",
                 "3 classes");
  EXPECT_REFUSED(F::nll_loss(x, -classes), "nll_loss: target holds -1");
  EXPECT_REFUSED(F::cross_entropy(x, iota({3}, I64)), "target has shape (3,), but must have (2,)");
  EXPECT_REFUSED(F::cross_entropy(x, iota({2})), "classes must be integers");
  EXPECT_REFUSED(F::cross_entropy(x, x, {.weight = iota({2})}), "one for each class");
  EXPECT_REFUSED(F::cross_entropy(x, x, {.weight = iota({3}).to(other_device)}), "weight is on");
  EXPECT_REFUSED(F::cross_entropy(x, x, {.label_smoothing = 2}), "label_smoothing must be");
  EXPECT_REFUSED(F::mse_loss(x, x, {"average"}), "mse_loss: reduction must be");
  EXPECT_REFUSED(F::l1_loss(x, iota({2})), "l1_loss: ", "do not broadcast");
  EXPECT_REFUSED(F::huber_loss(x, x, {.delta = 0}), "delta must be above 0");
  EXPECT_REFUSED(F::binary_cross_entropy_with_logits(x, iota({3})), "target has shape (3,)");
}

TEST_P(PlannedLosses, AgreeWithTheReference) {
  const Tensor x = noise({5, 19, 3});
  const Tensor other = sigmoid(noise({3, 19, 5}).transpose());
  expect_as_on_reference(
      LAYER(F::cross_entropy(in[0], rest[0], {rest[1], 2}),
            F::cross_entropy(in[0], rest[0], {rest[1], 2, "none", 0.1}),
            F::cross_entropy(in[0], in[1]), F::nll_loss(in[0], rest[0], {rest[1]})),
      {x, other}, {whole_numbers({5, 3}, 0, 19, I64), noise({19}) + 3});
  expect_as_on_reference(
      LAYER(F::mse_loss(in[0], in[1]), F::huber_loss(in[0], in[1], {"none"}),
            F::binary_cross_entropy_with_logits(in[0], in[1], {rest[0], "sum", rest[0]})),
      {x, other}, {noise({3}) + 3});
}

}  // namespace
}  // namespace ricci::test
