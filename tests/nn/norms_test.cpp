// Softmax, norms, activations and dropout.
#include <cmath>

#include "nn/layer_harness.hpp"

namespace ricci::test {
namespace {

SUITE_ON(tested_devices(), Norms, LayerTest);
SUITE_ON(planned_devices(), PlannedNorms, LayerTest);
SUITE_ON(tested_devices(), Activations, LayerTest);
SUITE_ON(planned_devices(), PlannedActivations, LayerTest);

TEST_P(Norms, SoftmaxIsRightForHugeAndMaskedLogits) {
  for (const Tensor& x : layouts_of(make(F32, {3, 2}, {1e30, 0, 1e30, -kInf, -kInf, -kInf}))) {
    EXPECT_THAT(F::softmax(x, 0), Is(F32, {3, 2}, {0.5, 1, 0.5, 0, 0, 0}));
  }
  EXPECT_THAT(F::log_softmax(list({1e30, 1e30}), -1), Is(F32, {2}, Values(2, -std::log(2)), 1e-6));
  EXPECT_THAT(F::softmax(list({3, 3}, I32), 0, F16), Is(F16, {2}, {0.5, 0.5}));
}

TEST_P(Norms, KeepTheDigitsOfANearCertainClass) {
  const Tensor x = list({0, -20});
  EXPECT_NEAR(F::log_softmax(x, 0).index({0}).item<double>(), -std::exp(-20), 1e-14);
  EXPECT_NEAR(F::cross_entropy(x, make(I64, {}, {0})).item<double>(), std::exp(-20), 1e-14);
}

TEST_P(Norms, KeepTheStatisticsOfHalfPrecisionInF32) {
  for (const DType half : {F16, BF16}) {
    const Tensor x = make(half, {1, 1, 2}, {300, -300});
    const auto is_unit = Is(half, {1, 1, 2}, {1, -1});
    EXPECT_THAT(F::layer_norm(x, {2}), is_unit);
    EXPECT_THAT(F::rms_norm(x, {2}), is_unit);
    EXPECT_THAT(F::group_norm(x, 1), is_unit);
    EXPECT_THAT(F::batch_norm(x, {}, {}, {.training = true}), is_unit);
    EXPECT_THAT(F::instance_norm(x), is_unit);
    EXPECT_THAT(F::normalize(x, {.dim = 2}), Is(half, {1, 1, 2}, {0.7071, -0.7071}, 2e-3));
  }
  // The sum is beyond f16.
  const Tensor even = F::softmax(zeros({1 << 17}, F16, device), 0);
  EXPECT_EQ(even.index({0}).item<double>(), 1.0 / (1 << 17));
}

TEST_P(Norms, DoNotCancelAroundALargeMean) {
  EXPECT_THAT(F::layer_norm(list({1e6 + 1, 1e6 - 1}), {2}, {.eps = 0}),
              Is(F32, {2}, {1, -1}, 1e-6));
}

TEST_P(Norms, BatchNormUpdatesItsRunningStatisticsUnderGradToo) {
  const Tensor x = make(F32, {2, 2}, {1, 10, 3, 30});
  const Tensor mean = list({0, 0});
  const Tensor var = list({0, 0});
  const F::BatchNormOptions training = {.training = true, .momentum = 0.5, .eps = 0};
  EXPECT_THAT(F::batch_norm(x, mean, var, training), Is(F32, {2, 2}, {-1, -1, 1, 1}, 1e-6));
  EXPECT_THAT(mean, Is(F32, {2}, {1, 10}));
  EXPECT_THAT(var, Is(F32, {2}, {1, 100}));
  EXPECT_THAT(F::batch_norm(x, mean, var, {.eps = 0}), Is(F32, {2, 2}, {0, 0, 2, 2}, 1e-6));

  grad([&](const Tensor& in) { return sum(F::batch_norm(in, mean, var, training)); })(x);
  EXPECT_THAT(mean, Is(F32, {2}, {1.5, 15}));
  // Here they are among the inputs, as in one tree with the weights, and are updated twice.
  const Tensors gradients = grad([&](const Tensors& in) {
    return sum(F::batch_norm(in[0], in[1], in[2], training) +
               F::batch_norm(in[0], in[1], in[2], training));
  })({x, mean, var});
  EXPECT_THAT(var, Is(F32, {2}, {1.875, 187.5}));
  EXPECT_THAT(gradients[1], Is(F32, {2}, {0, 0}));
}

TEST_P(Norms, RefuseInTheirOwnWords) {
  const Tensor x = iota({2, 6, 3});
  const Tensor six = iota({6});
  EXPECT_REFUSED(F::softmax(x, 3), "softmax: ", "axis 3");
  EXPECT_REFUSED(F::log_softmax(x.astype(I32), 0), "log_softmax: input must hold floats");
  EXPECT_REFUSED(F::layer_norm(x, {6}), "layer_norm: ", "does not end in normalized_shape, (6,)");
  EXPECT_REFUSED(F::rms_norm(x, {3}, {.weight = six}), "rms_norm: weight has shape (6,)", "(3,)");
  EXPECT_REFUSED(F::group_norm(x, 4), "group_norm: input has 6 channels, which 4 groups");
  EXPECT_REFUSED(F::group_norm(x, 0), "num_groups must be at least 1");
  EXPECT_REFUSED(F::group_norm(x, 2, {.bias = six.to(other_device)}), "group_norm: bias is on");
  EXPECT_REFUSED(F::batch_norm(x, {}, {}), "without training, it needs running_mean");
  EXPECT_REFUSED(F::batch_norm(x, six, {}), "both running_mean and running_var");
  EXPECT_REFUSED(F::batch_norm(iota({1, 6}), {}, {}, {.training = true}), "only one value");
  EXPECT_REFUSED(F::batch_norm(x, six, list({1}).broadcast_to({6}), {.training = true}),
                 "running_var is to be updated in place");
  EXPECT_THAT(six, Is(iota({6})));
  EXPECT_REFUSED(F::normalize(x, {.p = 0}), "normalize: p must be above 0");
}

TEST_P(PlannedNorms, AgreeWithTheReference) {
  const Tensor x = noise({19, 6, 5}).transpose(0, 2);
  expect_as_on_reference(
      LAYER(F::softmax(in[0], 1), F::log_softmax(in[0], -1), F::normalize(in[0])), {x});
  expect_as_on_reference(
      LAYER(F::layer_norm(in[0], {19}, {in[1], in[2]}), F::rms_norm(in[0], {19}, {in[1]})),
      {x, noise({19}), noise({19}).flip()});
  expect_as_on_reference(
      LAYER(F::group_norm(in[0], 2, {in[1], in[2]}),
            F::batch_norm(in[0], rest[0].copy(), rest[0].copy(), {in[1], in[2], true}),
            F::instance_norm(in[0], {.weight = in[1]})),
      {x, noise({6}), noise({6}).flip()}, {ones({6})});
}

Tensors all_activations(const Tensor& x) {
  return {F::relu(x),         F::relu6(x),
          F::leaky_relu(x),   F::elu(x),
          F::celu(x, 2),      F::selu(x),
          F::gelu(x, "tanh"), F::mish(x),
          F::hardtanh(x),     F::hardsigmoid(x),
          F::hardswish(x),    F::logsigmoid(x),
          F::softsign(x),     F::softplus(x, 2),
          F::tanhshrink(x),   F::softshrink(x),
          F::hardshrink(x),   F::threshold(x, 1, 5),
          F::glu(x),          F::prelu(x, x.index({0}))};
}

TEST_P(Activations, PassNanOn) {
  for (const Tensor& y : all_activations(make(F32, {1, 2}, {kNan, kNan}))) {
    EXPECT_TRUE(std::isnan(values_of(y).front()));
  }
  EXPECT_THAT(F::relu(list({0, kNan, -1}), true), Is(F32, {3}, {0, kNan, 0}));
}

TEST_P(Activations, WorkInPlaceUnderGrad) {
  const Tensor x = list({-2, 3});
  const auto total = [](const Tensor& in) {
    const Tensor y = in * 2;
    F::leaky_relu(y, 0.5, true);
    return sum(y);
  };
  EXPECT_THAT(grad(total)(x), Is(F32, {2}, {1, 2}));
  EXPECT_TRUE(start_together(F::hardtanh(x, -1, 1, true), x));
  EXPECT_THAT(x, Is(F32, {2}, {-1, 1}));
}

TEST_P(Activations, DropoutFollowsTheUniformDrawsOfItsKeyInAnyLayout) {
  const Tensor key = random::key(11);
  const Tensor is_kept = (random::uniform(key, {6, 7}) >= 0.75).to(device);
  const Tensor dense = iota({6, 7});
  for (const Tensor& x : layouts_of(dense)) {
    EXPECT_THAT(F::dropout(x, {.p = 0.75, .key = key}), Is(is_kept * dense * 4));
  }
  const auto total = [&](const Tensor& x) { return sum(F::dropout(x, {.p = 0.75, .key = key})); };
  EXPECT_THAT(grad(total)(dense), Is(is_kept * 4.0));
  const Tensor half = dense.astype(F16);
  F::dropout(half, {.p = 0.75, .inplace = true, .key = key.to(device)});
  EXPECT_THAT(half, Is((is_kept * dense * 4).astype(F16)));
  EXPECT_THAT(F::dropout(dense, {.p = 1, .key = key}), Is(zeros_like(dense)));
  EXPECT_THAT(F::dropout(dense, {.training = false}), Is(dense));
}

TEST_P(Activations, RefuseInTheirOwnWords) {
  const Tensor x = iota({2, 3});
  EXPECT_REFUSED(F::dropout(x, {}), "dropout: p is 0.5, so it needs a random key");
  EXPECT_REFUSED(F::dropout(x, {.p = kNan}), "dropout: p must be from 0 to 1");
  EXPECT_REFUSED(F::dropout(x, {.key = x}), "dropout: ", "key");
  EXPECT_REFUSED(F::glu(x), "glu: axis 1 of input must have an even size");
  EXPECT_REFUSED(F::gelu(x, "fast"), "gelu: approximate must be");
  EXPECT_REFUSED(F::prelu(x, iota({2})), "prelu: weight has shape (2,)", "each channel");
  EXPECT_REFUSED(F::hardtanh(x, 2, 1), "hardtanh: min_val is 2");
  EXPECT_REFUSED(F::elu(x.astype(I32), 1, true), "elu: input must hold floats");
}

TEST_P(PlannedActivations, AgreeWithTheReference) {
  expect_as_on_reference([](const Tensors& in, const Tensors&) { return all_activations(in[0]); },
                         {noise({3, 38}) * 4});
}

}  // namespace
}  // namespace ricci::test
