#include <cmath>

#include "nn/layer_harness.hpp"

namespace ricci::test {
namespace {

constexpr auto attention = F::scaled_dot_product_attention;

SUITE_ON(tested_devices(), Attention, LayerTest);
SUITE_ON(planned_devices(), PlannedAttention, LayerTest);

/// Queries, keys and values as (batch, heads, tokens, width), from one (batch, tokens, 3, ...).
Tensor attend_to_slices(const Tensor& packed, const F::AttentionOptions& options) {
  const auto part = [&](std::int64_t n) {
    return packed.index({Slice{}, Slice{}, n}).transpose(1, 2);
  };
  return attention(part(0), part(1), part(2), options);
}

TEST_P(Attention, LinearMapsTheLastAxisInAnyLayout) {
  for (const Tensor& weight : layouts_of(iota({2, 3}))) {
    EXPECT_THAT(F::linear(iota({2, 3}), weight, list({100, 200})),
                Is(F32, {2, 2}, {105, 214, 114, 250}));
  }
  EXPECT_THAT(F::linear(iota({2, 3}), list({1, 10, 100})), Is(F32, {2}, {210, 543}));
}

TEST_P(Attention, IsTheSoftmaxOfTheScoresTimesTheValues) {
  const Tensor q = noise({2, 3, 4}).to(device);
  const Tensor k = noise({5, 4}).to(device);
  const Tensor v = noise({2, 5, 3}).to(device);
  const Tensor expected = matmul(F::softmax(matmul(q, k.transpose()) / 2.0, -1), v);
  EXPECT_THAT(attention(q, k, v, {}), Is(expected, 1e-5));
}

TEST_P(Attention, GivesZerosAndFiniteGradientsForARowThatSeesNothing) {
  const Tensors masks = {make(Bool, {2, 2}, {1, 1, 0, 0}), make(F32, {2, 2}, {0, 0, -kInf, -kInf})};
  for (const Tensor& mask : masks) {
    const auto masked = [&](const Tensors& in) {
      return Tensors{attention(in[0], in[1], in[2], {.attn_mask = mask})};
    };
    const Tensor column = make(F32, {2, 1}, {1, 3});
    const auto [y, pullback] = vjp(masked, {zeros_like(column), column, column});
    EXPECT_THAT(y[0], Is(F32, {2, 1}, {2, 0}));
    const Tensors gradients = pullback({ones_like(column)});
    EXPECT_THAT(gradients[0], Is(F32, {2, 1}, {1, 0}));
    EXPECT_THAT(gradients[1], Is(F32, {2, 1}, {0, 0}));
    EXPECT_THAT(gradients[2], Is(F32, {2, 1}, {0.5, 0.5}));
  }
}

TEST_P(Attention, StaysAnAverageUnderAHugeFiniteMask) {
  const Tensor v = iota({4, 1});
  const F::AttentionOptions options = {.attn_mask = make(F32, {1, 1}, {-1e30})};
  const auto total = [&](const Tensor& values) { return sum(attention(v, v, values, options)); };
  EXPECT_THAT(attention(v, v, v, options), Is(F32, {4, 1}, Values(4, 1.5)));
  EXPECT_THAT(grad(total)(v), Is(F32, {4, 1}, Values(4, 1)));
}

TEST_P(Attention, AlignsTheCausalMaskAtTheTopLeft) {
  const auto averages = [&](std::int64_t queries, std::int64_t keys) {
    const Tensor v = iota({keys, 1}) + 7;
    return attention(zeros({queries, 1}, F32, device), v, v, {.is_causal = true});
  };
  EXPECT_THAT(averages(1, 16), Is(F32, {1, 1}, {7}));
  EXPECT_THAT(averages(3, 16), Is(F32, {3, 1}, {7, 7.5, 8}, 1e-6));
  EXPECT_THAT(averages(4, 2), Is(F32, {4, 1}, {7, 7.5, 7.5, 7.5}));
  EXPECT_THAT(averages(2, 0), Is(F32, {2, 1}, {0, 0}));
}

TEST_P(Attention, KeepsScoresBeyondHalfPrecision) {
  const Tensor x = make(F16, {2, 1}, {300, -300});
  EXPECT_THAT(attention(x, x, x, {}), Is(x));
}

TEST_P(Attention, DropsWhatDropoutWouldInBothPasses) {
  const Tensor key = random::key(5);
  const auto fused = [&](const Tensors& in) {
    return sum(
        abs2(attention(in[0], in[1], in[1], {.dropout_p = 0.5, .scale = 1, .dropout_key = key})));
  };
  const auto plain = [&](const Tensors& in) {
    const Tensor weights = F::softmax(matmul(in[0], in[1].transpose()), -1);
    return sum(abs2(matmul(F::dropout(weights, {.key = key}), in[1])));
  };
  const Tensors inputs = {noise({2, 5, 3}).to(device), noise({7, 3}).to(device)};
  const ValueAndGrad actual = value_and_grad(fused)(inputs);
  const ValueAndGrad expected = value_and_grad(plain)(inputs);
  EXPECT_THAT(actual.value, Is(expected.value, 1e-5));
  for (int n = 0; n < 2; ++n) EXPECT_THAT(actual.gradients[n], Is(expected.gradients[n], 1e-4));
}

TEST_P(Attention, RefusesInItsOwnWords) {
  const Tensor x = iota({4, 2, 3});
  EXPECT_REFUSED(F::linear(x, iota({5, 4})), "linear: axis 2 of input has size 3", "of weight");
  EXPECT_REFUSED(F::linear(x, iota({5, 3}), iota({4})), "linear: bias has shape (4,)");
  EXPECT_REFUSED(F::linear(x, iota({5, 3}).to(other_device)), "linear: weight is on", "weight.to(");
  EXPECT_REFUSED(attention(x, iota({4, 2, 5}), x, {}), "axis 2 of query has size 3", "of key");
  EXPECT_REFUSED(attention(x, x, iota({4, 3, 3}), {}), "axis 1 of key has size 2", "of value");
  EXPECT_REFUSED(attention(x, iota({2, 2, 3}), x, {}), "must broadcast", "enable_gqa");
  EXPECT_REFUSED(attention(x, iota({3, 2, 3}), x, {.enable_gqa = true}), "4 heads", "3 of key");
  EXPECT_REFUSED(attention(x, x, x, {.attn_mask = iota({3})}), "attn_mask", "to (4, 2, 2)");
  EXPECT_REFUSED(attention(x, x, x, {.attn_mask = iota({2}, I32)}), "bools or floats");
  EXPECT_REFUSED(attention(x, x, x, {.dropout_p = 0.1}), "needs a random key", "dropout_key");
  EXPECT_REFUSED(attention(x, x, x, {.dropout_p = 2}), "dropout_p must be from 0 to 1");
  EXPECT_REFUSED(attention(x, x, x.to(other_device), {}), "attention: value is on");
  EXPECT_REFUSED(attention(iota({3}), x, x, {}), "query must have the axes (..., tokens, width)");
}

TEST(AttentionRule, ServesHigherDerivatives) {
  const auto all_options = [](const Tensors& in) {
    return Tensors{attention(in[0], in[1], in[2], {in[3], 0.3, true, 0.7, true, random::key(1)})};
  };
  Tensors inputs;
  for (const Shape& shape : {Shape{4, 3, 2}, {2, 5, 2}, {2, 5, 3}, {3, 5}}) {
    inputs.push_back(noise(shape, F64).to("reference"));
  }
  EXPECT_NO_THROW(check_gradients(all_options, inputs, {.order = 2}));
}

TEST_P(PlannedAttention, AgreesWithTheReferenceWithEveryOption) {
  const Tensor key = random::key(2);
  expect_as_on_reference(
      LAYER(attention(in[0], in[1], in[2], {in[3], 0.25, true, 0.4, true, key})),
      {noise({2, 4, 19, 6}), noise({2, 2, 23, 6}), noise({1, 23, 5}), noise({4, 1, 23})});
  expect_as_on_reference(LAYER(attention(in[0], in[1], in[1], {.attn_mask = rest[0]})),
                         {noise({3, 33, 8}), noise({18, 8})}, {noise({3, 33, 1}) > -1.0});
}

TEST_P(PlannedAttention, RunsOnSlicesOfOnePackedTensorWithNoTransfer) {
  expect_as_on_reference(LAYER(attend_to_slices(in[0], {.is_causal = true})),
                         {noise({2, 37, 3, 4, 8})});
}

/// The most that `call` holds at once, beyond what was there before.
std::int64_t peak_of(const std::function<void()>& call) {
  const int threads = num_threads();
  // Each thread has scratch memory of its own.
  set_num_threads(1);
  reset_stats();
  const std::int64_t before = stats().peak_bytes;
  call();
  set_num_threads(threads);
  return stats().peak_bytes - before;
}

TEST_P(PlannedAttention, CopiesNoSliceOfThePackedTensor) {
  const Tensor packed = noise({64, 8, 3, 4, 64}).to(device);
  const std::int64_t slice = packed.size() / 3 * size_of(F32);
  const auto part = [&](std::int64_t n) {
    return packed.index({Slice{}, Slice{}, n}).transpose(1, 2);
  };
  const auto causal = [](const Tensors& in) {
    return Tensors{attention(in[0], in[1], in[2], {.is_causal = true})};
  };
  // A result is as large as a slice, and so would be a copy.
  Vjp forward;
  EXPECT_LT(peak_of([&] { forward = vjp(causal, {part(0), part(1), part(2)}); }), 2 * slice);
  EXPECT_LT(peak_of([&] { forward.pullback({part(0)}); }), 4 * slice);
}

TEST_P(PlannedAttention, StoresNoScoresInEitherPass) {
  constexpr std::int64_t kTokens = 2048;
  // A table of bools, as for a mask of dropout, would be this large too.
  constexpr std::int64_t kPairs = kTokens * kTokens;
  const Tensor packed = noise({1, kTokens, 3, 1, 8}).to(device);
  const std::vector<F::AttentionOptions> variants = {
      {.is_causal = true},
      {.attn_mask = (noise({kTokens}) > 0.0).to(device),
       .dropout_p = 0.1,
       .dropout_key = random::key(3)}};
  for (const F::AttentionOptions& options : variants) {
    const auto total = [&](const Tensor& x) { return sum(attend_to_slices(x, options)); };
    EXPECT_LT(peak_of([&] { total(packed); }), kPairs);
    EXPECT_LT(peak_of([&] { grad(total)(packed); }), kPairs);
  }
}

}  // namespace
}  // namespace ricci::test
