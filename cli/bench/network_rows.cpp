#include <cmath>

#include "bench/rows.hpp"
#include "ricci/nn.hpp"

namespace ricci::cli {
namespace {

namespace ops = nn::functional;
using Size = std::int64_t;

Row with_gradients(Row row, const Shape& result) {
  row.name += "-f+b";
  row.flops *= 3;
  row.cotangent_shape = result;
  return row;
}

/// On square images, with square kernels.
struct Convolution {
  Size batch, channels, side, filters, kernel;
  Size padding = 0;
  Size groups = 1;

  Size result_side() const { return side + 2 * padding - kernel + 1; }

  Row forward(const char* name, bool is_channels_last = false) const {
    const auto shape = [&](Size count, Size depth, Size length) {
      return is_channels_last ? Shape{count, length, length, depth}
                              : Shape{count, depth, length, length};
    };
    const Size depth = channels / groups;
    const auto op =
        [=, options = ops::ConvOptions{.padding = padding, .groups = groups}](const Tensors& in) {
          const auto view = [&](const Tensor& x) {
            return is_channels_last ? x.permute({0, 3, 1, 2}) : x;
          };
          return Tensors{ops::conv2d(view(in[0]), view(in[1]), {}, options)};
        };
    return {
        .name = name,
        .samples = {{"x", shape(batch, channels, side)}, {"w", shape(filters, depth, kernel)}},
        .flops = product({2, batch, filters, result_side(), result_side(), depth, kernel, kernel}),
        .op = op};
  }

  Row both_ways(const char* name) const {
    return with_gradients(forward(name), {batch, filters, result_side(), result_side()});
  }
};

Row upconvolution(Size batch, Size channels, Size side, Size filters) {
  const auto op = [](const Tensors& in) {
    return Tensors{ops::conv_transpose2d(in[0], in[1], {}, {.stride = 2, .padding = 1})};
  };
  return with_gradients(
      {.name = "upconv",
       .samples = {{"x", {batch, channels, side, side}}, {"w", {channels, filters, 4, 4}}},
       .flops = product({2, batch, channels, side, side, filters, 4, 4}),
       .op = op},
      {batch, filters, 2 * side, 2 * side});
}

/// Only the scores that the causal mask leaves count as work.
Row attention(const Shape& shape) {
  const auto op = [](const Tensors& in) {
    return Tensors{ops::scaled_dot_product_attention(in[0], in[1], in[2], {.is_causal = true})};
  };
  return {.name = "attention",
          .samples = {{"q", shape}, {"k", shape}, {"v", shape}},
          .flops = product({2, shape[0], shape[1], shape[2], shape[2], shape[3]}),
          .op = op};
}

Row lstm(Size steps, Size batch, Size width) {
  const auto op = [](const Tensors& in) {
    return Tensors{ops::lstm(in[0], ops::LstmState{in[1], in[2]}, {in.begin() + 3, in.end()}).y};
  };
  // A recurrence with large weights would amplify rounding.
  const double bound = 1 / std::sqrt(static_cast<double>(width));
  const auto weight = [&](const char* name) {
    return Sample{name, {4 * width, width}, DType::F32, -bound, bound};
  };
  const Shape state = {1, batch, width};
  return with_gradients({.name = "lstm",
                         .samples = {{"x", {steps, batch, width}},
                                     {"h", state},
                                     {"c", state},
                                     weight("w_ih"),
                                     weight("w_hh"),
                                     {"b_ih", {4 * width}},
                                     {"b_hh", {4 * width}}},
                         .flops = product({2, steps, batch, 2 * width, 4 * width}),
                         .op = op},
                        {steps, batch, width});
}

}  // namespace

std::vector<Row> network_rows(bool are_small) {
  const auto size = [&](Size full, Size small) { return are_small ? small : full; };
  const Convolution plain = {size(16, 2), size(64, 8), size(56, 9), size(64, 8), 3, 1};
  const Size depth = size(128, 8);
  const Shape heads = {size(4, 1), size(8, 2), size(512, 24), size(64, 16)};
  return {
      Convolution{size(128, 2), 1, size(28, 12), size(20, 4), 5}.both_ways("conv-1x28"),
      Convolution{size(128, 2), size(20, 3), size(12, 8), size(50, 6), 5}.both_ways("conv-20x12"),
      plain.forward("conv-3x3-nchw"),
      plain.forward("conv-3x3-nhwc", true),
      plain.both_ways("conv-3x3"),
      Convolution{size(16, 2), depth, size(56, 9), depth, 3, 1, depth}.both_ways("depthwise"),
      upconvolution(size(16, 2), depth, size(16, 4), size(64, 4)),
      attention(heads),
      with_gradients(attention(heads), heads),
      lstm(size(64, 4), size(32, 3), size(256, 16)),
  };
}

}  // namespace ricci::cli
