#include "nn/layer_harness.hpp"

namespace ricci::test {
namespace {

SUITE_ON(tested_devices(), Resizing, LayerTest);

TEST_P(Resizing, PadsFromTheLastAxisAndCrops) {
  EXPECT_THAT(F::pad(iota({2, 2}), {1, 0, 0, -1}, "constant", 9.0), Is(F32, {1, 3}, {9, 0, 1}));
  const Tensor x = iota({4}, I32);
  EXPECT_THAT(F::pad(x, {-2, 3}, "reflect"), Is(list({2, 3, 2, 1, 0}, I32)));
  EXPECT_THAT(F::pad(x, {2, -1}, "replicate"), Is(list({0, 0, 0, 1, 2}, I32)));
  EXPECT_THAT(F::pad(x, {-1, 2}, "circular"), Is(list({1, 2, 3, 1, 2}, I32)));
  EXPECT_FALSE(start_together(F::pad(x, {0, -1}), x));
}

TEST_P(Resizing, TakesTheNearestElementOfAnyType) {
  const Tensor x = iota({1, 1, 3}, U8);
  EXPECT_THAT(F::interpolate(x, {.scale_factor = 2}), Is(U8, {1, 1, 6}, {0, 0, 1, 1, 2, 2}));
  EXPECT_THAT(F::interpolate(x, {.size = 2}), Is(U8, {1, 1, 2}, {0, 1}));
  EXPECT_THAT(F::interpolate(x, {.size = 2, .mode = "nearest-exact"}), Is(U8, {1, 1, 2}, {0, 2}));
}

TEST_P(Resizing, InterpolatesBetweenCentresOrCorners) {
  const Tensor x = make(F16, {1, 1, 2}, {0, 12});
  EXPECT_THAT(F::interpolate(x, {.size = 4, .mode = "linear"}), Is(F16, {1, 1, 4}, {0, 3, 9, 12}));
  EXPECT_THAT(F::interpolate(x, {.size = 4, .mode = "linear", .align_corners = true}),
              Is(F16, {1, 1, 4}, {0, 4, 8, 12}));
}

TEST_P(Resizing, LosesNoGradientOnALongAxis) {
  // An f32 position is coarse here, and every result must still find its way back.
  const Tensor x = ones({1, 1, 30011}, F32, device);
  for (const char* mode : {"nearest", "nearest-exact", "linear"}) {
    const auto total = [&](const Tensor& input) {
      return sum(F::interpolate(input, {.size = 70001, .mode = mode}));
    };
    EXPECT_NEAR(sum(grad(total)(x)).item<double>(), 70001, 0.1) << mode;
  }
}

TEST_P(Resizing, HasSecondDerivatives) {
  const auto cubes = [](const Tensors& in) {
    const Tensor y = F::interpolate(in[0], {.size = 7, .mode = "linear"});
    const Tensor z = F::adaptive_max_pool1d(y, 3);
    return Tensors{z * z * z};
  };
  EXPECT_NO_THROW(
      check_gradients(cubes, {make(wide, {1, 1, 4}, {0.1, 0.5, 1, 1.6})}, {.order = 2}));
}

TEST_P(Resizing, ShufflesPixelsAndBack) {
  const Tensor x = iota({4, 1, 2});
  const Tensor y = F::pixel_shuffle(x, 2);
  EXPECT_THAT(y, Is(F32, {1, 2, 4}, {0, 2, 1, 3, 4, 6, 5, 7}));
  EXPECT_THAT(F::pixel_unshuffle(y, 2), Is(x));
}

TEST_P(Resizing, RefusesInItsOwnWords) {
  const Tensor x = zeros({2, 4, 5, 5}, F32, device);
  EXPECT_REFUSED(F::pad(x, {1, 1, 1}), "pad: 3 widths");
  EXPECT_REFUSED(F::pad(x, {-3, -3}), "crop more than the 5 elements");
  EXPECT_REFUSED(F::pad(x, {6, 0}, "circular"), "circular padding", "at most 5");
  EXPECT_REFUSED(F::pad(x, {1, 1}, "edge"), "no padding mode 'edge'");
  EXPECT_REFUSED(F::pad(x, {1, 1}, "reflect", 1.0), "only for the mode 'constant'");
  EXPECT_REFUSED(F::interpolate(x, {}), "either size or scale_factor");
  EXPECT_REFUSED(F::interpolate(x, {.size = 2, .scale_factor = 2}), "not both");
  EXPECT_REFUSED(F::interpolate(x, {.size = 0}), "size must be at least 1");
  EXPECT_REFUSED(F::interpolate(x, {.scale_factor = kNan}), "which is no size");
  EXPECT_REFUSED(F::interpolate(x, {.size = 2, .mode = "linear"}), "no mode 'linear'", "bilinear");
  EXPECT_REFUSED(F::interpolate(x, {.size = 2, .align_corners = false}), "only for the linear");
  EXPECT_REFUSED(F::pixel_shuffle(x, 3), "pixel_shuffle: input has 4 channels");
  EXPECT_REFUSED(F::pixel_unshuffle(x, 2), "must divide the height 5");
}

SUITE_ON(planned_devices(), PlannedResizing, LayerTest);

TEST_P(PlannedResizing, AgreesWithReference) {
  const Tensor x = noise({2, 4, 9, 10});
  expect_as_on_reference(LAYER(F::interpolate(in[0], {.scale_factor = {0.6, 2.5}})), {x});
  expect_as_on_reference(
      LAYER(F::interpolate(in[0].permute({0, 3, 1, 2}), {.size = {11, 6}, .mode = "bilinear"})),
      {x});
  expect_as_on_reference(LAYER(F::pixel_shuffle(F::pad(in[0], {2, -1, 1, 3}, "reflect"), 2)), {x});
}

}  // namespace
}  // namespace ricci::test
