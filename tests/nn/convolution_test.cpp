#include "nn/layer_harness.hpp"

namespace ricci::test {
namespace {

SUITE_ON(tested_devices(), Convolution, LayerTest);

TEST_P(Convolution, SamePaddingOfAnEvenKernelIsLongerAtTheEnd) {
  const Tensor x = make(F32, {1, 3}, {1, 2, 3});
  EXPECT_THAT(F::conv1d(x, ones({1, 1, 2}, F32, device), {}, {.padding = "same"}),
              Is(F32, {1, 3}, {3, 5, 3}));
  EXPECT_THAT(F::conv1d(x, make(F32, {1, 1, 2}, {1, 10}), {}, {.padding = "same", .dilation = 3}),
              Is(F32, {1, 3}, {30, 1, 2}));
}

TEST_P(Convolution, ReadsEachKindOfEdge) {
  const auto convolve = [&](const char* mode, bool is_flipped = false) {
    return F::conv1d(make(F32, {1, 3}, {1, 2, 3}), make(F32, {1, 1, 2}, {10, 1}), {},
                     {.padding = {{2, 1}}, .padding_mode = mode, .flip_kernel = is_flipped});
  };
  EXPECT_THAT(convolve("zeros"), Is(F32, {1, 5}, {0, 1, 12, 23, 30}));
  EXPECT_THAT(convolve("zeros", true), Is(F32, {1, 5}, {0, 10, 21, 32, 3}));
  EXPECT_THAT(convolve("reflect"), Is(F32, {1, 5}, {32, 21, 12, 23, 32}));
  EXPECT_THAT(convolve("replicate"), Is(F32, {1, 5}, {11, 11, 12, 23, 33}));
  EXPECT_THAT(convolve("circular"), Is(F32, {1, 5}, {23, 31, 12, 23, 31}));
}

TEST_P(Convolution, TransposesWithStrideAndDilation) {
  const Tensor x = make(F32, {1, 1, 3}, {1, 2, 3});
  const Tensor w = ones({1, 1, 3}, F32, device);
  EXPECT_THAT(F::conv_transpose1d(x, w, {}, {.stride = 2, .padding = 2, .dilation = 2}),
              Is(F32, {1, 1, 5}, {3, 0, 6, 0, 5}));
  EXPECT_THAT(F::conv_transpose1d(x, w, list({10}), {.stride = 2, .output_padding = 1}),
              Is(F32, {1, 1, 8}, {11, 11, 13, 12, 15, 13, 13, 10}));
  EXPECT_THAT(F::conv_transpose1d(x, w, {}, {.stride = 2, .padding = "same"}),
              Is(F32, {1, 1, 6}, {1, 1, 3, 2, 5, 3}));
  EXPECT_THAT(F::conv_transpose1d(x, w, {}, {.stride = 4, .padding = "same"}),
              Is(F32, {1, 1, 12}, {1, 1, 1, 0, 2, 2, 2, 0, 3, 3, 3, 0}));
}

TEST_P(Convolution, HasItsTransposeAsTheGradientOfItsInput) {
  const Tensor x = noise({2, 4, 7, 6}).to(device);
  const Tensor w = noise({6, 2, 3, 2}).to(device);
  const F::Padding padding = {{1, 1}, {2, 0}};
  for (const char* mode : {"zeros", "reflect", "circular"}) {
    const auto [y, pullback] = vjp(
        [&](const Tensors& in) {
          return Tensors{F::conv2d(in[0], w, {}, {{2, 1}, padding, {1, 2}, 2, mode, true})};
        },
        {x});
    EXPECT_TRUE(agree(F::conv_transpose2d(y[0], w, {}, {{2, 1}, padding, 0, 2, {1, 2}, mode, true}),
                      pullback(y)[0], 1e-5))
        << mode;
  }
}

TEST_P(Convolution, SumsTheWeightGradientOverEveryImage) {
  for (const std::int64_t side : {7, 22}) {
    const Tensor x = ones({10, 3, side, side}, F32, device);
    const Tensor w = ones({1, 3, 3, 3}, F32, device);
    EXPECT_THAT(grad([&](const Tensor& weight) { return sum(F::conv2d(x, weight)); })(w),
                Is(F32, w.shape(), Values(27, static_cast<double>(10 * (side - 2) * (side - 2)))));
  }
}

TEST_P(Convolution, TakesASliceOfChannelsLastImages) {
  const Tensor x = iota({2, 3, 4, 5}).permute({0, 3, 1, 2});
  for (const Slice& channels : {Slice{0, 1}, Slice{1, 5, 2}}) {
    const Tensor part = x.slice(1, channels);
    const Tensor unit = eye(part.size(1), {}, 0, F32, device).unsqueeze(2).unsqueeze(3);
    EXPECT_THAT(F::conv2d(part, unit), Is(part));
  }
}

TEST_P(Convolution, KeepsChannelsLastInBothPasses) {
  const Tensor x = noise({2, 5, 5, 4}).to(device).permute({0, 3, 1, 2});
  const Tensor w = noise({6, 2, 3, 3}).to(device);
  const auto convolve = [&](const Tensors& in) {
    return Tensors{F::conv2d(in[0], w, {}, {.groups = 2})};
  };
  const auto [y, pullback] = vjp(convolve, {x});
  EXPECT_TRUE(y[0].permute({0, 2, 3, 1}).is_contiguous());
  EXPECT_EQ(pullback(y)[0].strides(), x.strides());
  EXPECT_TRUE(agree(y[0], convolve({x.contiguous()})[0], 1e-5));
}

TEST_P(Convolution, GivesTheSameForEveryLayout) {
  const Tensor x = iota({2, 2, 4, 5});
  const Tensor w = iota({2, 2, 2, 3});
  const Tensor expected = F::conv2d(x, w, {}, {.padding = 1});
  const Tensors inputs = layouts_of(x);
  const Tensors weights = layouts_of(w);
  for (std::size_t n = 0; n < inputs.size(); ++n) {
    EXPECT_THAT(F::conv2d(inputs[n], weights[n], {}, {.padding = 1}), Is(expected));
  }
}

TEST_P(Convolution, SumsNarrowFloatsInSinglePrecision) {
  for (const DType dtype : {F16, BF16, wide}) {
    const Tensor x = ones({4096, 1}, dtype, device);
    EXPECT_THAT(F::conv1d(x, x.unsqueeze(0)), Is(dtype, {1, 1}, {4096}));
    EXPECT_THAT(F::conv_transpose1d(x, x.unsqueeze(1)), Is(dtype, {1, 1}, {4096}));
  }
}

TEST_P(Convolution, TakesAnEmptyBatch) {
  const Tensor x = zeros({0, 2, 5, 5}, F32, device);
  const Tensor w = ones({2, 2, 3, 3}, F32, device);
  EXPECT_EQ(F::conv2d(x, w).shape(), (Shape{0, 2, 3, 3}));
  EXPECT_EQ(F::conv_transpose2d(x, w, {}, {.stride = 2, .groups = 2}).shape(),
            (Shape{0, 4, 11, 11}));
  EXPECT_THAT(grad([&](const Tensor& weight) { return sum(F::conv2d(x, weight)); })(w),
              Is(zeros_like(w)));
}

TEST_P(Convolution, UnfoldsAndFoldsPatches) {
  const Tensor columns = F::unfold(iota({1, 2, 3}), 2);
  EXPECT_THAT(columns, Is(F32, {4, 2}, {0, 1, 1, 2, 3, 4, 4, 5}));
  EXPECT_THAT(F::fold(columns, {2, 3}, 2), Is(F32, {1, 2, 3}, {0, 2, 2, 3, 8, 5}));
}

TEST_P(Convolution, RefusesInItsOwnWords) {
  const Tensor x = zeros({2, 4, 5, 5}, F32, device);
  const Tensor w = zeros({6, 4, 3, 3}, F32, device);
  const Tensor up = w.transpose(0, 1);
  EXPECT_REFUSED(F::conv1d(x, w), "conv1d: input must have the axes", "(2, 4, 5, 5)");
  EXPECT_REFUSED(F::conv3d(x, w), "conv3d: weight must have the axes (out_channels");
  EXPECT_REFUSED(F::conv2d(x, up), "conv2d: input has 4 channels, but weight is for 6");
  EXPECT_REFUSED(F::conv2d(x, w, {}, {.groups = 3}), "does not divide the 4 input channels");
  EXPECT_REFUSED(F::conv2d(x, w.slice(1, {0, 1}), {}, {.groups = 4}), "the 6 output channels");
  EXPECT_REFUSED(F::conv2d(x, w, {}, {.groups = 0}), "groups must be at least 1");
  EXPECT_REFUSED(F::conv2d(x, w, list({1})), "bias has shape (1,), but must have (6,)");
  EXPECT_REFUSED(F::conv2d(x, w.to(other_device)), "conv2d: weight is on", "weight.to(");
  EXPECT_REFUSED(F::conv2d(zeros_like(x, I32), w), "input must hold floats");
  EXPECT_REFUSED(F::conv2d(x, w, {}, {.stride = 0}), "stride must be at least 1, but is 0");
  EXPECT_REFUSED(F::conv2d(x, w, {}, {.stride = {1, 1, 1}}), "stride has 3 values");
  EXPECT_REFUSED(F::conv2d(x, w, {}, {.padding = -1}), "padding must be at least 0");
  EXPECT_REFUSED(F::conv2d(x, w, {}, {.padding = "full"}), "no padding 'full'");
  EXPECT_REFUSED(F::conv2d(x, w, {}, {.stride = 2, .padding = "same"}), "needs stride 1");
  EXPECT_REFUSED(F::conv2d(x, w, {}, {.dilation = {1, 3}}), "larger than the padded input",
                 "width it spans 7");
  EXPECT_REFUSED(F::conv2d(x, w, {}, {.dilation = kMaxInt}), "conv2d: the arguments are too large");
  EXPECT_REFUSED(F::conv2d(x, w, {}, {.padding = 5, .padding_mode = "reflect"}), "at most 4");
  EXPECT_REFUSED(F::conv2d(x, w, {}, {.padding_mode = "wrap"}), "no padding mode 'wrap'");
  EXPECT_REFUSED(F::conv2d(x, w.slice(2, {0, 0})), "the kernel is empty");
  EXPECT_REFUSED(F::conv_transpose2d(x, w), "conv_transpose2d: input has 4 channels");
  EXPECT_REFUSED(F::conv_transpose2d(x, up, {}, {.output_padding = 1}), "output_padding is 1");
  EXPECT_REFUSED(F::conv_transpose2d(x, up, {}, {.padding = 4}), "leaves nothing");
  EXPECT_REFUSED(F::unfold(x, 6), "unfold: the kernel is larger");
  EXPECT_REFUSED(F::fold(zeros({5, 4}, F32, device), 3, 2), "fold: input has 5 rows");
  EXPECT_REFUSED(F::fold(zeros({4, 5}, F32, device), 3, 2), "5 patches", "room for 2 by 2");
}

SUITE_ON(planned_devices(), PlannedConvolution, LayerTest);

TEST_P(PlannedConvolution, FromTenChannelsToOneStaysOnTheDevice) {
  const Tensor x = noise({3, 10, 10, 10});
  expect_as_on_reference(LAYER(F::conv2d(in[0], in[1], in[2])),
                         {x, noise({1, 10, 3, 3}), noise({1})});
  expect_as_on_reference(LAYER(F::conv_transpose2d(in[0], in[1], in[2])),
                         {x, noise({10, 1, 3, 3}), noise({1})});
}

TEST_P(PlannedConvolution, AgreesWithReferenceInEveryRank) {
  expect_as_on_reference(
      LAYER(F::conv1d(in[0], in[1], {}, {.stride = 3, .padding = 4, .padding_mode = "replicate"})),
      {noise({2, 3, 41}), noise({5, 3, 7})});
  expect_as_on_reference(
      LAYER(F::conv2d(in[0].permute({2, 0, 1}), in[1], {}, {.padding = "same", .groups = 9})),
      {noise({11, 13, 9}), noise({9, 1, 3, 3})});
  expect_as_on_reference(
      LAYER(F::conv_transpose3d(in[0], in[1], in[2],
                                {.stride = {1, 2, 2}, .padding = 1, .groups = 2})),
      {noise({2, 4, 3, 4, 5}), noise({4, 3, 2, 3, 4}), noise({6})});
  expect_as_on_reference(LAYER(F::fold(F::unfold(in[0], 3, {1, 1, 2}), {7, 8}, 3, {1, 1, 2})),
                         {noise({2, 3, 7, 8})});
}

TEST_P(PlannedConvolution, NeedsNoBufferOfPatches) {
  const Tensor x = ones({4, 8, 128, 128}, F32, device);
  const Tensor w = ones({8, 8, 5, 5}, F32, device);
  const auto loss = [](const Tensors& in) {
    return sum(F::conv2d(in[0], in[1], {}, {.padding = 2}));
  };
  reset_stats();
  const std::int64_t before = stats().peak_bytes;
  grad(loss)({x, w});
  // The patches would take 25 times the input.
  EXPECT_LT(stats().peak_bytes - before, 6 * x.size() * size_of(F32));
}

}  // namespace
}  // namespace ricci::test
