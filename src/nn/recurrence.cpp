#include "nn/recurrence.hpp"

#include <fmt/format.h>

#include <string>

#include "ops/built_formula.hpp"

namespace ricci::nn {
namespace {

/// The initial state has an axis of time with one position, and so adds nothing after that step.
std::string before(std::string_view state) {
  return fmt::format("({0}[pad(t-1),b,j] + {0}0[pad(t),b,j])", state);
}

std::string update(std::string_view state, std::string_view next, bool has_lengths) {
  const std::string value =
      fmt::format(fmt::runtime(next), fmt::arg("h", before("h")), fmt::arg("c", before("c")));
  return has_lengths
             ? fmt::format("{}[t,b,j] := is_live[t,b,0] ? {} : {}\n", state, value, before(state))
             : fmt::format("{}[t,b,j] := {}\n", state, value);
}

}  // namespace

Trajectory recur(const Cell& cell, const Recurrence& recurrence) {
  const auto& [x, weight, bias, h, c, is_live] = recurrence;
  std::string text = fmt::format(
      "first[s,b,n,j] := h0[s,b,k] * w[n,j,k]\n"
      "g[t,b,n,j] := h[pad(t-1),b,k] * w[n,j,k] |> _ + first[pad(t),b,n,j]{} |> {}\n",
      bias ? " + bias[n,j]" : "", cell.activation);
  if (cell.has_c()) text += update("c", cell.c, is_live.has_value());
  text += update("h", cell.h, is_live.has_value());

  std::vector<std::string> outputs = {"h"};
  if (cell.has_c()) outputs.emplace_back("c");
  // A gradient takes the results as they were, and would run the loop again for anything else.
  if (is_traced(x) || is_traced(weight) || is_traced(h) || (cell.has_c() && is_traced(c)) ||
      (bias && is_traced(*bias))) {
    outputs.emplace_back("g");
  }
  const Tensors results = BuiltFormula(cell.op, text, outputs)
                              .run({{"x", x},
                                    {"w", weight},
                                    {"bias", if_any(bias)},
                                    {"h0", h.unsqueeze(0)},
                                    {"c0", cell.has_c() ? c.unsqueeze(0) : Tensor()},
                                    {"is_live", if_any(is_live)}});
  return {results[0], cell.has_c() ? results[1].index({std::int64_t{-1}}) : Tensor()};
}

}  // namespace ricci::nn
