// linear, attention, the recurrent layers, and the ops that go by an index.

#include "operands.hpp"
#include "ricci/grad.hpp"

namespace ricci::python {
namespace {

namespace F = nn::functional;
using nb::handle;

Tensor linear(handle input, handle weight, handle bias) {
  const Operands in = {input, weight, bias};
  return without_gil([&] { return F::linear(in[0], in[1], in.optional(2)); });
}

Tensor bmm(handle input, handle mat2) {
  const Operands in = {input, mat2};
  return without_gil([&] { return F::bmm(in[0], in[1]); });
}

Tensor attention(handle query, handle key, handle value, handle attn_mask, Real dropout_p,
                 Flag is_causal, Optional<double, to_double> scale, Flag enable_gqa,
                 const OptionalTensor& dropout_key) {
  const Operands in = {query, key, value, attn_mask};
  const WithoutGil released;
  return F::scaled_dot_product_attention(
      in[0], in[1], in[2],
      {in.optional(3), dropout_p, is_causal, scale.value, enable_gqa, dropout_key.value});
}

/// The arguments of a recurrent layer.
struct Recurrent {
  Tensor input;
  std::optional<Tensor> h;
  std::optional<Tensor> c;
  Tensors weights;
  F::RecurrentOptions options;
};

/// Defines a layer that takes `Extras` after the arguments that all have.
template <typename... Extras, typename Layer, typename... Names>
void define_recurrent(nb::module_& module, const char* name, bool has_c, const char* doc,
                      Layer layer, const Names&... names) {
  const auto call = [=](handle input, handle hx, handle weights, Flag bidirectional,
                        Flag batch_first, handle lengths, Real dropout, Flag training,
                        const OptionalTensor& key, Extras... extras) {
    const bool is_pair = has_c && !hx.is_none();
    if (is_pair && !(is_sequence(hx) && nb::len(hx) == 2)) refuse_type("a pair (h, c)", hx);
    if (!nb::isinstance<nb::iterable>(weights)) refuse_type("a sequence of weights", weights);
    const nb::tuple states = is_pair ? nb::tuple(hx) : nb::make_tuple(hx, nb::none());
    const nb::tuple listed(weights);
    std::vector<handle> values = {input, states[0], states[1], lengths};
    const std::size_t first_weight = values.size();
    for (const handle weight : listed) values.push_back(weight);

    const Operands in(values);
    Recurrent all = {in[0],
                     in.optional(1),
                     in.optional(2),
                     {},
                     {bidirectional, batch_first, in.optional(3), dropout, training, key.value}};
    if (is_pair) std::tie(all.h, all.c) = std::tie(in[1], in[2]);
    for (std::size_t n = first_weight; n < values.size(); ++n) all.weights.push_back(in[n]);
    nb::list results;
    for (Tensor& result : without_gil([&] { return layer(all, extras...); })) {
      results.append(to_python(std::move(result)));
    }
    return nb::tuple(results);
  };
  module.def(name, call, "input"_a, "hx"_a, "weights"_a, nb::kw_only(), "bidirectional"_a = false,
             "batch_first"_a = false, "lengths"_a = nb::none(), "dropout"_a = 0.0,
             "training"_a = true, "key"_a = nb::none(), names..., doc);
}

void bind_recurrent(nb::module_& module) {
  define_recurrent<std::string_view>(
      module, "rnn", false, "Gives (y, h). `weights` are in the order of torch.nn.RNN's.",
      [](const Recurrent& in, std::string_view nonlinearity) {
        const auto [y, h] = F::rnn(in.input, in.h, in.weights, in.options, nonlinearity);
        return Tensors{y, h};
      },
      "nonlinearity"_a = "tanh");
  define_recurrent(module, "gru", false,
                   "Gives (y, h). `weights` are in the order of torch.nn.GRU's.",
                   [](const Recurrent& in) {
                     const auto [y, h] = F::gru(in.input, in.h, in.weights, in.options);
                     return Tensors{y, h};
                   });
  define_recurrent(
      module, "lstm", true,
      "Gives (y, h, c) for hx = (h, c). `weights` are in the order of torch.nn.LSTM's.",
      [](const Recurrent& in) {
        const auto hx = in.h ? std::optional(F::LstmState{*in.h, *in.c}) : std::nullopt;
        const auto [y, h, c] = F::lstm(in.input, hx, in.weights, in.options);
        return Tensors{y, h, c};
      });
}

Tensor call_gather(handle input, Int dim, handle index) {
  const Operands in = {input, index};
  return without_gil([&] { return gather(in[0], dim, in[1]); });
}

/// A list takes the type of the tensor that it goes into.
Operand source_for(const Tensor& input, handle src) {
  return to_operand(src, {.dtype = input.dtype(), .device = input.device()});
}

Tensor call_scatter(handle input, Int dim, handle index, handle src, handle value) {
  if (src.is_none() == value.is_none()) throw Error("scatter: give either src or value");
  const handle given = src.is_none() ? value : src;
  const Operands in = {input, index, try_number(given) ? nb::none() : given};
  const Operand source = source_for(in[0], given);
  return without_gil([&] { return scatter(in[0], dim, in[1], source); });
}

Tensor call_scatter_add(handle input, Int dim, handle index, handle src) {
  const Operands in = {input, index, src};
  const Tensor source = is_sequence(src) ? std::get<Tensor>(source_for(in[0], src)) : in[2];
  return without_gil([&] { return scatter_add(in[0], dim, in[1], source); });
}

/// A gradient is dense whatever `sparse` says.
Tensor embedding(handle input, handle weight, Optional<std::int64_t, to_int64> padding_idx,
                 handle max_norm, Real /*norm_type*/, Flag scale_grad_by_freq, Flag /*sparse*/) {
  refuse_option("embedding", "max_norm", !max_norm.is_none());
  refuse_option("embedding", "scale_grad_by_freq", scale_grad_by_freq);
  const Operands in = {input, weight};
  return without_gil([&] { return F::embedding(in[0], in[1], padding_idx.value); });
}

}  // namespace

void bind_layers(nb::module_& top, nb::module_& module) {
  module.def("linear", linear, "input"_a, "weight"_a, "bias"_a = nb::none(),
             "Maps the last axis by `weight`, of shape (out, in), and adds `bias`.");
  module.def("bmm", bmm, "input"_a, "mat2"_a,
             "The products of two equally long batches of matrices.");
  module.def("scaled_dot_product_attention", attention, "query"_a, "key"_a, "value"_a,
             "attn_mask"_a = nb::none(), "dropout_p"_a = 0.0, "is_causal"_a = false,
             "scale"_a = nb::none(), "enable_gqa"_a = false, nb::kw_only(),
             "dropout_key"_a = nb::none(),
             "softmax(query @ key.T * scale + mask) @ value, without storing the scores.");
  bind_recurrent(module);

  module.def("embedding", embedding, "input"_a, "weight"_a, "padding_idx"_a = nb::none(),
             "max_norm"_a = nb::none(), "norm_type"_a = 2.0, "scale_grad_by_freq"_a = false,
             "sparse"_a = false,
             "The rows of `weight` that `input` names. Row `padding_idx` gets no gradient.");
  module.def(
      "one_hot",
      [](const TensorLike& tensor, Int64 classes) { return F::one_hot(tensor, classes); },
      "tensor"_a, "num_classes"_a = -1, ReleasesGil(), "Zeros and ones along a new last axis.");
  top.def("gather", call_gather, "input"_a, "dim"_a, "index"_a,
          "For dim=1, result[i, j] = input[i, index[i, j]].");
  top.def("scatter", call_scatter, "input"_a, "dim"_a, "index"_a, "src"_a = nb::none(),
          nb::kw_only(), "value"_a = nb::none(),
          "A copy of `input` in which, for dim=1, [i, index[i, j]] is src[i, j].");
  top.def("scatter_add", call_scatter_add, "input"_a, "dim"_a, "index"_a, "src"_a,
          "A copy of `input` to which, for dim=1, src[i, j] is added at [i, index[i, j]].");
  for (const char* name : {"gather", "scatter", "scatter_add"}) module.attr(name) = top.attr(name);
}

}  // namespace ricci::python
