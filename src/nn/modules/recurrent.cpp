// Recurrent layers as modules.
#include <utility>

#include "core/check.hpp"
#include "nn/modules/parts.hpp"
#include "nn/spatial/planes.hpp"
#include "ops/checks.hpp"
#include "ricci/nn/layers.hpp"

namespace ricci::nn {

namespace F = functional;

Recurrent::Recurrent(const char* op, int gates, std::int64_t input_size, std::int64_t hidden_size,
                     const RecurrentLayerOptions& options)
    : options_(options) {
  require_at_least(op, "input_size", input_size, 1);
  require_at_least(op, "hidden_size", hidden_size, 1);
  require_at_least(op, "num_layers", options.num_layers, 1);
  require_fraction(op, "dropout", options.dropout);
  const std::int64_t rows = multiply_add(op, gates, hidden_size);
  const int directions = options.bidirectional ? 2 : 1;
  for (std::int64_t layer = 0; layer < options.num_layers; ++layer) {
    for (int direction = 0; direction < directions; ++direction) {
      const auto add = [&](const char* role, const Shape& shape) {
        names_.push_back(fmt::format("{}_l{}{}", role, layer, direction == 1 ? "_reverse" : ""));
        add_parameter(names_.back(), drawn(shape, hidden_size));
      };
      add("weight_ih", {rows, layer == 0 ? input_size : directions * hidden_size});
      add("weight_hh", {rows, hidden_size});
      if (!options.bias) continue;
      add("bias_ih", {rows});
      add("bias_hh", {rows});
    }
  }
}

Tensors Recurrent::weights() const {
  Tensors all;
  for (const std::string& name : names_) all.push_back(tensor(name));
  return all;
}

F::RecurrentOptions Recurrent::call_options(const std::optional<Tensor>& lengths) const {
  return {options_.bidirectional, options_.batch_first, lengths,
          options_.dropout,       training(),           dropout_key(*this, options_.dropout)};
}

RNN::RNN(std::int64_t input_size, std::int64_t hidden_size, const RecurrentLayerOptions& options,
         std::string nonlinearity)
    : Recurrent("RNN", 1, input_size, hidden_size, options),
      nonlinearity_(std::move(nonlinearity)) {
  if (nonlinearity_ != "tanh" && nonlinearity_ != "relu") {
    fail("RNN: nonlinearity must be 'tanh' or 'relu', but is '{}'", nonlinearity_);
  }
}

F::RecurrentResult RNN::operator()(const Tensor& input, const std::optional<Tensor>& hx,
                                   const std::optional<Tensor>& lengths) const {
  return F::rnn(input, hx, weights(), call_options(lengths), nonlinearity_);
}

GRU::GRU(std::int64_t input_size, std::int64_t hidden_size, const RecurrentLayerOptions& options)
    : Recurrent("GRU", 3, input_size, hidden_size, options) {}

F::RecurrentResult GRU::operator()(const Tensor& input, const std::optional<Tensor>& hx,
                                   const std::optional<Tensor>& lengths) const {
  return F::gru(input, hx, weights(), call_options(lengths));
}

LSTM::LSTM(std::int64_t input_size, std::int64_t hidden_size, const RecurrentLayerOptions& options)
    : Recurrent("LSTM", 4, input_size, hidden_size, options) {}

F::LstmResult LSTM::operator()(const Tensor& input, const std::optional<F::LstmState>& hx,
                               const std::optional<Tensor>& lengths) const {
  return F::lstm(input, hx, weights(), call_options(lengths));
}

}  // namespace ricci::nn
