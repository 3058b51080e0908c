// One step of each recurrent layer, forwards and backwards.
//
// b runs over the batch, n over the gates, and j and k over the hidden units. A step goes from the
// state h (and c) to h2 (and c2). It gets x, the input's share of each gate, and the recurrent
// weights as w[n,j,k], as their transpose wt[n,k,j], and as bias.
//
// Backwards, dh2 and dc2 become dh and dc, and dy is what h gets from outside the loop. da and dx
// are the gradients of the state's and the input's share of each gate.
#pragma once

#include <string_view>

namespace ricci::nn {

struct Cell {
  std::string_view op;
  int gates;
  std::string_view forward;
  std::string_view backward;
  bool has_c = false;
  /// Whether `forward` leaves `a` for `backward`.
  bool keeps_gates = false;
  /// Whether dx differs from da.
  bool has_dx = false;
};

inline constexpr Cell kTanhCell = {
    .op = "rnn",
    .gates = 1,
    .forward = "h2[b,j] := h[b,k] * wt[0,k,j] |> tanh(_ + bias[0,j] + x[b,0,j])",
    .backward = R"(
      da[b,_,j] := dh2[b,j] * (1 - abs2(h2[b,j]))
      dh[b,k] := da[b,0,j] * w[0,j,k] |> _ + dy[b,k])"};

inline constexpr Cell kReluCell = {
    .op = "rnn",
    .gates = 1,
    .forward = "h2[b,j] := h[b,k] * wt[0,k,j] |> relu(_ + bias[0,j] + x[b,0,j])",
    .backward = R"(
      da[b,_,j] := where(h2[b,j] <= 0, 0, dh2[b,j])
      dh[b,k] := da[b,0,j] * w[0,j,k] |> _ + dy[b,k])"};

inline constexpr Cell kGruCell = {
    .op = "gru",
    .gates = 3,
    .forward = R"(
      a[b,n,j] := h[b,k] * wt[n,k,j] |> where(n == 2, _ + bias[n,j],
                                              sigmoid(_ + bias[n,j] + x[b,n,j]))
      fresh[b,j] := tanh(x[b,2,j] + a[b,0,j] * a[b,2,j])
      h2[b,j] := (1 - a[b,1,j]) * fresh[b,j] + a[b,1,j] * h[b,j])",
    .backward = R"(
      fresh[b,j] := tanh(x[b,2,j] + a[b,0,j] * a[b,2,j])
      inner[b,j] := dh2[b,j] * (1 - a[b,1,j]) * (1 - abs2(fresh[b,j]))
      dx[b,n,j] := where(n == 2, inner[b,j], a[b,n,j] * (1 - a[b,n,j]) *
                         where(n == 0, inner[b,j] * a[b,2,j], dh2[b,j] * (h[b,j] - fresh[b,j])))
      da[b,n,j] := where(n == 2, dx[b,n,j] * a[b,0,j], dx[b,n,j])
      dh[b,k] := da[b,n,j] * w[n,j,k] |> _ + dh2[b,k] * a[b,1,k] + dy[b,k])",
    .keeps_gates = true,
    .has_dx = true};

inline constexpr Cell kLstmCell = {
    .op = "lstm",
    .gates = 4,
    .forward = R"(
      a[b,n,j] := h[b,k] * wt[n,k,j] |> where(n == 2, tanh(_ + bias[n,j] + x[b,n,j]),
                                              sigmoid(_ + bias[n,j] + x[b,n,j]))
      c2[b,j] := a[b,1,j] * c[b,j] + a[b,0,j] * a[b,2,j]
      h2[b,j] := a[b,3,j] * tanh(c2[b,j]))",
    .backward = R"(
      shown[b,j] := tanh(c2[b,j])
      inner[b,j] := dc2[b,j] + dh2[b,j] * a[b,3,j] * (1 - abs2(shown[b,j]))
      da[b,n,j] := where(n == 2, 1 - abs2(a[b,n,j]), a[b,n,j] * (1 - a[b,n,j])) *
                   where(n == 3, dh2[b,j] * shown[b,j],
                         inner[b,j] * where(n == 0, a[b,2,j], where(n == 1, c[b,j], a[b,0,j])))
      dc[b,j] := inner[b,j] * a[b,1,j]
      dh[b,k] := da[b,n,j] * w[n,j,k] |> _ + dy[b,k])",
    .has_c = true,
    .keeps_gates = true};

}  // namespace ricci::nn
