// The built-in modules. ricci/nn/_layers.py gives them their classes and their parameters' names.

#include "functional/operands.hpp"
#include "functional/per_axis.hpp"
#include "train.hpp"

namespace ricci::python {
namespace {

namespace F = nn::functional;
using nn::Layer;
using MaybeInt = Optional<std::int64_t, to_int64>;

template <template <int> typename Kind, typename... Arguments>
Layer in_rank(int dims, const Arguments&... arguments) {
  if (dims == 1) return Kind<1>(arguments...);
  return dims == 2 ? Layer(Kind<2>(arguments...)) : Layer(Kind<3>(arguments...));
}

void bind_spatial_layers(nb::module_& module) {
  define_unnamed(
      module, "conv",
      +[](Int dims, Int64 in, Int64 out, Sizes kernel, Sizes stride, Padding padding,
          Sizes dilation, Int64 groups, Flag bias, std::string mode) {
        return in_rank<nn::Conv>(
            dims, in.value, out.value, kernel.value,
            F::ConvOptions{stride.value, padding.value, dilation.value, groups, std::move(mode)},
            bias.value);
      });
  define_unnamed(
      module, "conv_transpose",
      +[](Int dims, Int64 in, Int64 out, Sizes kernel, Sizes stride, Padding padding, Sizes extra,
          Int64 groups, Flag bias, Sizes dilation, std::string mode) {
        return in_rank<nn::ConvTranspose>(
            dims, in.value, out.value, kernel.value,
            F::ConvTransposeOptions{stride.value, padding.value, extra.value, groups,
                                    dilation.value, std::move(mode)},
            bias.value);
      });
  define_unnamed(
      module, "max_pool",
      +[](Int dims, Sizes kernel, SizesOrNone stride, Sizes padding, Sizes dilation,
          Flag ceil_mode) {
        return in_rank<nn::MaxPool>(
            dims, kernel.value,
            F::MaxPoolOptions{stride.value, padding.value, dilation.value, ceil_mode});
      });
  define_unnamed(
      module, "avg_pool",
      +[](Int dims, Sizes kernel, SizesOrNone stride, Sizes padding, Flag ceil_mode,
          Flag counts_padding, MaybeInt divisor) {
        return in_rank<nn::AvgPool>(dims, kernel.value,
                                    F::AvgPoolOptions{stride.value, padding.value, ceil_mode,
                                                      counts_padding, divisor.value});
      });
  define_unnamed(
      module, "lp_pool", +[](Int dims, Real p, Sizes kernel, SizesOrNone stride, Flag ceil_mode) {
        return in_rank<nn::LPPool>(dims, p.value, kernel.value,
                                   F::LpPoolOptions{stride.value, ceil_mode});
      });
  define_unnamed(
      module, "adaptive_avg_pool",
      +[](Int dims, OutputSize size) { return in_rank<nn::AdaptiveAvgPool>(dims, size.value); });
  define_unnamed(
      module, "adaptive_max_pool",
      +[](Int dims, OutputSize size) { return in_rank<nn::AdaptiveMaxPool>(dims, size.value); });
}

void bind_norm_layers(nb::module_& module) {
  define_unnamed(
      module, "channel_norm",
      +[](Int dims, Flag is_by_batch, Int64 count, Real eps, Real momentum, Flag affine,
          Flag tracks) {
        const nn::ChannelNormOptions options = {eps, momentum, affine.value, tracks.value};
        return is_by_batch.value ? in_rank<nn::BatchNorm>(dims, count.value, options)
                                 : in_rank<nn::InstanceNorm>(dims, count.value, options);
      });
  define_unnamed(
      module, "layer_norm", +[](Shape shape, Real eps, Flag affine, Flag bias) -> Layer {
        return nn::LayerNorm(shape, eps, affine, bias);
      });
  define_unnamed(
      module, "rms_norm", +[](Shape shape, Optional<double, to_double> eps, Flag affine) -> Layer {
        return nn::RMSNorm(shape, eps.value, affine);
      });
  define_unnamed(
      module, "group_norm", +[](Int64 groups, Int64 channels, Real eps, Flag affine) -> Layer {
        return nn::GroupNorm(groups, channels, eps, affine);
      });
}

void bind_plain_layers(nb::module_& module) {
  define_unnamed(
      module, "linear",
      +[](Int64 in, Int64 out, Flag bias) -> Layer { return nn::Linear(in, out, bias); });
  define_unnamed(
      module, "embedding", +[](Int64 rows, Int64 width, MaybeInt padding) -> Layer {
        return nn::Embedding(rows, width, padding.value);
      });
  define_unnamed(module, "dropout", +[](Real p) -> Layer { return nn::Dropout(p); });
  define_unnamed(
      module, "flatten", +[](Int first, Int last) -> Layer { return nn::Flatten(first, last); });
  define_unnamed(module, "identity", +[]() -> Layer { return nn::Identity(); });
  define_unnamed(module, "relu", +[]() -> Layer { return nn::ReLU(); });
  define_unnamed(module, "silu", +[]() -> Layer { return nn::SiLU(); });
  define_unnamed(module, "sigmoid", +[]() -> Layer { return nn::Sigmoid(); });
  define_unnamed(module, "tanh", +[]() -> Layer { return nn::Tanh(); });
  define_unnamed(module, "gelu", +[](std::string form) -> Layer { return nn::GELU(form); });
  define_unnamed(module, "leaky_relu", +[](Real slope) -> Layer { return nn::LeakyReLU(slope); });
}

void bind_attention(nb::module_& module) {
  using nb::handle;
  nb::class_<nn::MultiheadAttention, nn::Module>(module, "Attention")
      .def(
          "__call__",
          [](const nn::MultiheadAttention& self, handle query, handle key, handle value,
             handle padding, handle mask, Flag is_causal) {
            const Operands in = {query, key, value, padding, mask};
            const WithoutGil released;
            return self(in[0], in[1], in[2], {in.optional(3), in.optional(4), is_causal});
          },
          "query"_a, "key"_a, "value"_a, "key_padding_mask"_a, "attn_mask"_a, "is_causal"_a);
  define_unnamed(
      module, "attention",
      +[](Int64 width, Int64 heads, Real dropout, Flag bias, MaybeInt kdim, MaybeInt vdim,
          Flag batch_first) {
        return nn::MultiheadAttention(width, heads,
                                      {dropout, bias, kdim.value, vdim.value, batch_first});
      });
}

/// `run` gives the results for the input, h, c and the lengths.
template <typename Kind, typename... Extras, typename Run>
void bind_recurrent(nb::module_& module, const char* type, const char* name, Run run) {
  using nb::handle;
  nb::class_<Kind, nn::Module>(module, type)
      .def(
          "__call__",
          [run](const Kind& self, handle input, handle h, handle c, handle lengths) {
            const Operands in = {input, h, c, lengths};
            return to_python(without_gil([&] { return run(self, in); }));
          },
          "input"_a, "h"_a, "c"_a, "lengths"_a);
  define_unnamed(
      module, name,
      +[](Int64 inputs, Int64 hidden, Int64 layers, Flag bias, Flag batch_first, Real dropout,
          Flag bidirectional, Extras... extras) {
        return Kind(inputs, hidden, {layers, bias, batch_first, dropout, bidirectional}, extras...);
      });
}

}  // namespace

void bind_layer_modules(nb::module_& module) {
  nb::class_<Layer, nn::Module>(module, "Layer")
      .def(
          "__call__", [](const Layer& self, const TensorLike& input) { return self(input); },
          "input"_a, ReleasesGil());
  bind_plain_layers(module);
  bind_spatial_layers(module);
  bind_norm_layers(module);
  bind_attention(module);
  const auto with_one_state = [](const auto& self, const Operands& in) {
    const auto [y, h] = self(in[0], in.optional(1), in.optional(3));
    return Tensors{y, h};
  };
  bind_recurrent<nn::RNN, std::string>(module, "Rnn", "rnn", with_one_state);
  bind_recurrent<nn::GRU>(module, "Gru", "gru", with_one_state);
  bind_recurrent<nn::LSTM>(module, "Lstm", "lstm", [](const nn::LSTM& self, const Operands& in) {
    const bool has_state = in.optional(1) || in.optional(2);
    const auto [y, h, c] =
        self(in[0], has_state ? std::optional(F::LstmState{in[1], in[2]}) : std::nullopt,
             in.optional(3));
    return Tensors{y, h, c};
  });
}

}  // namespace ricci::python
