// Recurrent layers. `input` has the axes (steps, batch, features) or (steps, features), and a state
// has (layers × directions, batch, hidden), likewise without the batch. An absent state is zeros.
//
// `weights` are in the order of the parameters of torch.nn.LSTM: for each layer, and in it for each
// direction, weight_ih and weight_hh, followed by bias_ih and bias_hh if there are biases.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "ricci/export.hpp"
#include "ricci/tensor.hpp"

namespace ricci::nn::functional {

struct RecurrentOptions {
  bool bidirectional = false;
  /// `input` and `y` have the batch before the steps. States never do.
  bool batch_first = false;
  /// The steps of each sequence. Beyond them `input` is ignored and `y` is zero.
  std::optional<Tensor> lengths = {};
  /// Applies between layers while `training`, and then needs `key`.
  double dropout = 0;
  bool training = true;
  std::optional<Tensor> key = {};
};

struct RecurrentResult {
  /// The last layer's state at every step, with the directions side by side.
  Tensor y;
  /// The final state of every layer and direction.
  Tensor h;
};

struct LstmState {
  Tensor h;
  Tensor c;
};

struct LstmResult {
  Tensor y;
  Tensor h;
  Tensor c;
};

/// `nonlinearity` is "tanh" or "relu".
RICCI_API RecurrentResult rnn(const Tensor& input, const std::optional<Tensor>& hx,
                              const std::vector<Tensor>& weights,
                              const RecurrentOptions& options = {},
                              std::string_view nonlinearity = "tanh");

/// The rows of a weight are those of the reset, update and new gates.
RICCI_API RecurrentResult gru(const Tensor& input, const std::optional<Tensor>& hx,
                              const std::vector<Tensor>& weights,
                              const RecurrentOptions& options = {});

/// The rows of a weight are those of the input, forget, cell and output gates.
RICCI_API LstmResult lstm(const Tensor& input, const std::optional<LstmState>& hx,
                          const std::vector<Tensor>& weights, const RecurrentOptions& options = {});

}  // namespace ricci::nn::functional
