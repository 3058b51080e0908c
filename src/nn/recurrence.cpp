// The gradient is spelled out, so that the weights get theirs from one product over all the steps
// and not from a thin one in each. No step writes in place, so outer gradients can follow it all.

#include "nn/recurrence.hpp"

#include <fmt/core.h>

#include <utility>

#include "api/grad/custom.hpp"
#include "backend/device.hpp"
#include "nn/built_formula.hpp"
#include "ricci/ops.hpp"

namespace ricci::nn {
namespace {

/// The inputs, which start the residuals too. Those go on with all of h, and then each `Step`.
enum Slot { kX, kWeight, kBias, kH, kC, kIsLive, kAllH, kSteps };

/// What a step leaves. A cell fills the parts that it has.
struct Step {
  static constexpr int kParts = 3;

  Tensor h;
  Tensor c = {};
  Tensor gates = {};
};

/// A matrix that every step multiplies by. It is copied once into the panels that a tile on the CPU
/// goes through, which each step would otherwise pack again.
class Panels {
 public:
  /// `matrix` is (terms, columns).
  Panels(std::string_view op, const Tensor& matrix, bool has_bias, bool has_addend)
      : formula_(op,
                 fmt::format("y[b,p,l] := x[b,k] * panels[p,k,l] |> _{}{}",
                             has_bias ? " + bias[p,l]" : "", has_addend ? " + addend[b,p,l]" : "")),
        has_addend_(has_addend) {
    const plan::Target& target = matrix.device().backend()->target();
    const std::int64_t columns = matrix.size(1);
    const std::int64_t tile =
        target.vector_registers / 8 * target.vector_bytes / size_of(working_type(matrix.dtype()));
    const bool is_cut = !target.is_gpu() && columns > 0 && columns % tile == 0;
    cut_ = {is_cut ? columns / tile : 1, is_cut ? tile : columns};
    panels_ = matrix.reshape({matrix.size(0), cut_[0], cut_[1]}).transpose(0, 1).contiguous();
  }

  void set_bias(const Tensor& bias) { bias_ = bias.reshape(cut_); }

  /// `x` is (batch, terms), and `addend` has the `shape` of the result.
  Tensor times(const Tensor& x, const Tensor& addend, const Shape& shape) const {
    const Tensor cut = has_addend_ ? addend.reshape({shape[0], cut_[0], cut_[1]}) : Tensor();
    return formula_({{"x", x}, {"panels", panels_}, {"bias", bias_}, {"addend", cut}})
        .reshape(shape);
  }

 private:
  BuiltFormula formula_;
  bool has_addend_;
  Shape cut_;
  Tensor panels_;
  Tensor bias_;
};

/// (gates × hidden, hidden).
Tensor as_matrix(const Tensor& weight) {
  return weight.reshape({weight.size(0) * weight.size(1), weight.size(2)});
}

struct Loop {
  const Cell* cell;
  bool has_lengths;
  bool has_bias;
  bool wants_x;
  bool wants_weight;
  bool wants_bias;

  /// `h` and `c` hold their values through the steps that are not live.
  void hold(Step& next, const Step& last, const Tensor& is_live) const {
    next.h = where(is_live, next.h, last.h);
    if (cell->has_c) next.c = where(is_live, next.c, last.c);
  }

  OutputsAndResiduals forward(const Tensors& in, bool keeps_steps) const {
    std::vector<std::string> names = {"h2"};
    if (cell->has_c) names.emplace_back("c2");
    const BuiltFormula formula(cell->op, fmt::format("{}\n{}", cell->activations, cell->forward),
                               names);
    Panels weights(cell->op, as_matrix(in[kWeight]).transpose(), has_bias, !cell->has_dx);
    if (has_bias) weights.set_bias(in[kBias]);

    Tensors residuals = in;
    residuals.resize(kSteps);
    Step last = {in[kH], in[kC]};
    Tensors all_h = {last.h};
    for (std::int64_t t = 0; t < in[kX].size(0); ++t) {
      const Tensor x = in[kX].index({t});
      const Tensor gates = weights.times(last.h, x, x.shape());
      const Tensors results = formula.run({{"x", x}, {"a", gates}, {"h", last.h}, {"c", last.c}});
      Step next = {results.front()};
      if (cell->has_c) next.c = results[1];
      if (has_lengths) hold(next, last, in[kIsLive].index({t}));
      if (cell->keeps_gates()) next.gates = gates;
      if (keeps_steps) residuals.insert(residuals.end(), {next.h, next.c, next.gates});
      all_h.push_back(next.h);
      last = std::move(next);
    }
    Tensors outputs = {residuals[kAllH] = stack(all_h)};
    if (cell->has_c) outputs.push_back(last.c);
    return {outputs, residuals};
  }

  /// Step -1 is the initial state.
  static Step step_in(const Tensors& saved, std::int64_t t) {
    if (t < 0) return {saved[kH], saved[kC]};
    const auto parts = saved.begin() + kSteps + t * Step::kParts;
    return {parts[0], parts[1], parts[2]};
  }

  /// Takes `d` from after step `t` to before it, and returns all the results of `formula`.
  Tensors step_back(const BuiltFormula& formula, const Panels& weights, const Tensors& saved,
                    std::int64_t t, Step& d, Tensor dy) const {
    Step passed = {};
    if (has_lengths) {
      const Tensor is_live = saved[kIsLive].index({t});
      dy = dy + where(is_live, 0.0, d.h);
      d.h = where(is_live, d.h, 0.0);
      if (cell->has_c) passed.c = where(is_live, 0.0, d.c);
      if (cell->has_c) d.c = where(is_live, d.c, 0.0);
    }
    const Step before = step_in(saved, t - 1);
    const Step after = step_in(saved, t);
    Tensors results = formula.run({{"x", saved[kX].index({t})},
                                   {"a", after.gates},
                                   {"h", before.h},
                                   {"c", before.c},
                                   {"h2", after.h},
                                   {"c2", after.c},
                                   {"dh2", d.h},
                                   {"dc2", d.c},
                                   {"dy", dy}});
    const Tensor& da = results[0];
    d.h = weights.times(da.reshape({da.size(0), da.size(1) * da.size(2)}),
                        cell->has_dx ? results[2] : dy, dy.shape());
    if (cell->has_c) d.c = has_lengths ? results.back() + passed.c : results.back();
    return results;
  }

  Tensors backward(const Tensors& saved, const Tensors& cotangents) const {
    std::vector<std::string> names = {"da"};
    if (cell->has_dx) names.insert(names.end(), {"dx", "direct"});
    if (cell->has_c) names.emplace_back("dc");
    const BuiltFormula formula(cell->op, fmt::format("{}\n{}", cell->activations, cell->backward),
                               names);

    const Panels weights(cell->op, as_matrix(saved[kWeight]), false, true);

    const std::int64_t steps = saved[kX].size(0);
    Step d = {cotangents[0].index({steps}), cell->has_c ? cotangents[1] : Tensor()};
    Tensors da(steps);
    Tensors dx(steps);
    for (std::int64_t t = steps; t-- > 0;) {
      const Tensors results = step_back(formula, weights, saved, t, d, cotangents[0].index({t}));
      da[t] = results[0];
      if (cell->has_dx && wants_x) dx[t] = results[1];
    }

    Tensors gradients(kAllH);
    gradients[kH] = d.h;
    gradients[kC] = d.c;
    const Tensor all_da = stack(std::exchange(da, {}));
    if (wants_x) gradients[kX] = cell->has_dx ? stack(dx) : all_da;
    if (wants_bias) gradients[kBias] = sum(all_da, {0, 1});
    if (wants_weight) {
      gradients[kWeight] = BuiltFormula(cell->op, "dw[n,j,k] := times(da[t,b,n,j], h[t,b,k])")(
          {{"da", all_da}, {"h", saved[kAllH].slice(0, {.stop = steps})}});
    }
    return gradients;
  }
};

}  // namespace

Trajectory recur(const Cell& cell, const Recurrence& recurrence) {
  const auto& [x, weight, bias, h, c, is_live] = recurrence;
  const Loop loop = {&cell,        is_live.has_value(), bias.has_value(),
                     is_traced(x), is_traced(weight),   bias && is_traced(*bias)};
  const Tensors outputs = tape::call_with_rule(
      [&](const Tensors& in) { return loop.forward(in, false).outputs; },
      [&](const Tensors& in) { return loop.forward(in, true); },
      [loop](const Tensors& saved, const Tensors& d) { return loop.backward(saved, d); },
      {x, weight, if_any(bias), h, c, if_any(is_live)});
  return {outputs.front(), cell.has_c ? outputs.back() : Tensor()};
}

}  // namespace ricci::nn
