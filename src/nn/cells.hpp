// The recurrent layers, as recurrences.
//
// t runs over the steps, b over the batch, n over the gates, and j over the hidden units. x is the
// input's share of each gate. In each text, {h} and {c} stand for the state before the step.
#pragma once

#include <string_view>

namespace ricci::nn {

struct Cell {
  std::string_view op;
  int gates;
  /// Makes the gates g from the state's share and the input's.
  std::string_view activation;
  /// The state after the step. Only some cells have a c.
  std::string_view c = {};
  std::string_view h = "g[t,b,0,j]";
  /// Whether the two shares of a gate are not only added, so that each needs its own bias.
  bool keeps_x_apart = false;

  bool has_c() const { return !c.empty(); }
};

inline constexpr Cell kTanhCell = {.op = "rnn", .gates = 1, .activation = "_ + x[t,b,n,j] |> tanh"};
inline constexpr Cell kReluCell = {.op = "rnn", .gates = 1, .activation = "_ + x[t,b,n,j] |> relu"};

inline constexpr Cell kGruCell = {
    .op = "gru",
    .gates = 3,
    .activation = "n == 2 ? _ : sigmoid(_ + x[t,b,n,j])",
    .h = "(1 - g[t,b,1,j]) * tanh(x[t,b,2,j] + g[t,b,0,j] * g[t,b,2,j]) + g[t,b,1,j] * {h}",
    .keeps_x_apart = true};

inline constexpr Cell kLstmCell = {.op = "lstm",
                                   .gates = 4,
                                   .activation = "_ + x[t,b,n,j] |> n == 2 ? tanh(_) : sigmoid(_)",
                                   .c = "g[t,b,1,j] * {c} + g[t,b,0,j] * g[t,b,2,j]",
                                   .h = "g[t,b,3,j] * tanh(c[t,b,j])"};

}  // namespace ricci::nn
