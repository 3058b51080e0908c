#include <cmath>
#include <numeric>

#include "bench/rows.hpp"
#include "ricci/elementwise.hpp"
#include "ricci/nn.hpp"
#include "ricci/ops.hpp"
#include "ricci/random.hpp"
#include "ricci/rbm.hpp"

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

/// `in` is the images, their labels, and then each layer's weight and bias.
Tensor lenet_loss(const Tensors& in) {
  const auto stage = [&](const Tensor& x, std::size_t n) {
    return ops::max_pool2d(ops::relu(ops::conv2d(x, in[n], in[n + 1])), 2);
  };
  const Tensor features = stage(stage(in[0], 2), 4).reshape({in[0].size(0), -1});
  const Tensor hidden = ops::relu(ops::linear(features, in[6], in[7]));
  return ops::cross_entropy(ops::linear(hidden, in[8], in[9]), in[1]);
}

/// It gives the loss and new weights, so that every call does the same work.
Row lenet_step(Size batch, Size first, Size second, Size width) {
  const auto op = [](const Tensors& in) {
    const auto loss = [&](Tensors weights) {
      weights.insert(weights.begin(), in.begin(), in.begin() + 2);
      return Tensors{lenet_loss(weights)};
    };
    auto [results, pullback] = vjp(Function(loss), Tensors(in.begin() + 2, in.end()));
    const Tensors steps = pullback({full({}, -1e-3, DType::F32, in[0].device())});
    for (std::size_t n = 0; n < steps.size(); ++n) results.push_back(in[n + 2] + steps[n]);
    return results;
  };
  Row row = {.name = "lenet-step",
             .samples = {{"x", {batch, 1, 28, 28}}, {"labels", {batch}, DType::I64, 0, 10}},
             .op = op};
  for (const auto& [shape, places] : {std::pair<Shape, Size>{{first, 1, 5, 5}, 24 * 24},
                                      {{second, first, 5, 5}, 8 * 8},
                                      {{width, second * 16}, 1},
                                      {{10, width}, 1}}) {
    const std::string number = std::to_string(row.samples.size() / 2);
    const Size fan_in = std::reduce(shape.begin() + 1, shape.end(), Size{1}, std::multiplies());
    const double bound = 1 / std::sqrt(static_cast<double>(fan_in));
    // The images get no gradient.
    row.flops += product({number == "1" ? 4 : 6, batch, places, shape[0], fan_in});
    row.samples.push_back({"w" + number, shape, DType::F32, -bound, bound});
    row.samples.push_back({"b" + number, {shape[0]}});
  }
  return row;
}

Row gibbs_sweeps(Size sweeps, Size chains, Size visible, Size hidden) {
  const auto prepare = [=](const Tensors& in) -> Function {
    const rbm::RBM machine{rbm::Binary(in[2]), rbm::Binary(in[3]), in[1]};
    return [=, key = random::key(0)](const Tensors& now) {
      return Tensors{machine.sample_v_from_v(key, now[0], {.steps = sweeps})};
    };
  };
  return {.name = "rbm",
          .samples = {{"v", {chains, visible}, DType::F32, 0, 2, true},
                      {"w", {visible, hidden}, DType::F32, -0.1, 0.1},
                      {"a", {visible}},
                      {"b", {hidden}}},
          .flops = product({4, sweeps, chains, visible, hidden}),
          .prepare = prepare,
          .stray_share = 0.01};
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
      lenet_step(size(128, 2), size(20, 2), size(50, 3), size(500, 8)),
      gibbs_sweeps(size(10, 2), size(256, 4), size(784, 24), size(500, 10)),
  };
}

}  // namespace ricci::cli
