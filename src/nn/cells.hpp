// One step of each recurrent layer, forwards and backwards.
//
// b runs over the batch, n over the gates, and j over the hidden units. A step goes from the
// state h (and c) to h2 (and c2). It gets x, the input's share of each gate, and a, the state's
// share with its bias, to which x has been added unless the cell keeps them apart.
//
// Backwards, dh2 and dc2 become dc, and da and dx, the gradients of the two shares. dy is what h
// gets from outside the loop; with what it gets past the gates, that makes `direct`.
#pragma once

#include <string_view>

namespace ricci::nn {

struct Cell {
  std::string_view op;
  int gates;
  /// Both passes go on from these. A cell without any needs no `a` backwards.
  std::string_view activations = {};
  std::string_view forward;
  std::string_view backward;
  bool has_c = false;
  /// Whether x stays apart from a, so that dx differs from da. Such a cell has `direct` too.
  bool has_dx = false;

  bool keeps_gates() const { return !activations.empty(); }
};

// clang-format off
inline constexpr Cell kTanhCell = {
    .op = "rnn",
    .gates = 1,
    .forward = "h2[b,j] := tanh(a[b,0,j])",
    .backward = "da[b,_,j] := times(dh2[b,j], 1 - abs2(h2[b,j]))"};

inline constexpr Cell kReluCell = {
    .op = "rnn",
    .gates = 1,
    .forward = "h2[b,j] := relu(a[b,0,j])",
    .backward = "da[b,_,j] := where(h2[b,j] <= 0, 0, dh2[b,j])"};

inline constexpr Cell kGruCell = {
    .op = "gru",
    .gates = 3,
    .activations = R"(
      reset[b,j] := sigmoid(x[b,0,j] + a[b,0,j])
      stay[b,j] := sigmoid(x[b,1,j] + a[b,1,j])
      fresh[b,j] := tanh(x[b,2,j] + reset[b,j] * a[b,2,j]))",
    .forward = "h2[b,j] := (1 - stay[b,j]) * fresh[b,j] + stay[b,j] * h[b,j]",
    .backward = R"(
      inner[b,j] := times(dh2[b,j], (1 - stay[b,j]) * (1 - abs2(fresh[b,j])))
      d0[b,j] := times(inner[b,j], a[b,2,j] * reset[b,j] * (1 - reset[b,j]))
      d1[b,j] := times(dh2[b,j], (h[b,j] - fresh[b,j]) * stay[b,j] * (1 - stay[b,j]))
      dx[b,n,j] := where(n == 0, d0[b,j], where(n == 1, d1[b,j], inner[b,j])) (n in 0:3)
      da[b,n,j] := where(n == 2, times(dx[b,n,j], reset[b,j]), dx[b,n,j])
      direct[b,j] := dy[b,j] + times(dh2[b,j], stay[b,j]))",
    .has_dx = true};

inline constexpr Cell kLstmCell = {
    .op = "lstm",
    .gates = 4,
    .activations = R"(
      enter[b,j] := sigmoid(a[b,0,j])
      stay[b,j] := sigmoid(a[b,1,j])
      fresh[b,j] := tanh(a[b,2,j])
      show[b,j] := sigmoid(a[b,3,j]))",
    .forward = R"(
      c2[b,j] := stay[b,j] * c[b,j] + enter[b,j] * fresh[b,j]
      h2[b,j] := show[b,j] * tanh(c2[b,j]))",
    .backward = R"(
      shown[b,j] := tanh(c2[b,j])
      inner[b,j] := dc2[b,j] + times(dh2[b,j], show[b,j] * (1 - abs2(shown[b,j])))
      d0[b,j] := times(inner[b,j], fresh[b,j] * enter[b,j] * (1 - enter[b,j]))
      d1[b,j] := times(inner[b,j], c[b,j] * stay[b,j] * (1 - stay[b,j]))
      d2[b,j] := times(inner[b,j], enter[b,j] * (1 - abs2(fresh[b,j])))
      d3[b,j] := times(dh2[b,j], shown[b,j] * show[b,j] * (1 - show[b,j]))
      da[b,n,j] := where(n < 2, where(n == 0, d0[b,j], d1[b,j]),
                         where(n == 2, d2[b,j], d3[b,j])) (n in 0:4)
      dc[b,j] := times(inner[b,j], stay[b,j]))",
    .has_c = true};
// clang-format on

}  // namespace ricci::nn
