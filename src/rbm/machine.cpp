#include <cmath>
#include <utility>

#include "rbm/units.hpp"
#include "ricci/elementwise.hpp"
#include "ricci/ops.hpp"

namespace ricci::rbm {
namespace {

double checked(std::string_view op, double beta) {
  if (beta > 0 && std::isfinite(beta)) return beta;
  refuse("{}: beta must be finite and above 0, but is {}", op, beta);
}

/// Under its kind, so that a file says what it holds and loads into no other.
void add_layer(const nn::Module& machine, std::string_view name, const Layer& layer) {
  machine.add_module(name, nn::Module()).add_module(layer.kind(), layer);
}

Held held_units(std::string_view op, const Units& units, const Tensor& fixed, const Tensor& v,
                const Tensor& old) {
  if (fixed.dtype() != DType::Bool)
    refuse("{}: fixed must hold bools, but its type is {}", op, to_string(fixed.dtype()));
  Tensor whole;
  try {
    whole = fixed.broadcast_to(v.shape());
  } catch (const Error&) {
    refuse("{}: fixed has shape {}, which does not broadcast to that of v, {}", op,
           spelled(fixed.shape()), spelled(v.shape()));
  }
  whole = units.take_inputs(op, "fixed", whole).x;
  return {units.classes > 1 ? any(whole, 2, true).broadcast_to(old.shape()) : whole, old};
}

}  // namespace

RBM::RBM(Layer visible, Layer hidden, const Tensor& w)
    : visible_(std::move(visible)), hidden_(std::move(hidden)) {
  if (&visible_.impl() == &hidden_.impl())
    refuse("RBM: one layer cannot be both visible and hidden");
  if (!is_finite(w)) refuse("RBM: w must be finite");
  const bool is_double = w.dtype() == DType::F64 || Units(visible_).dtype == DType::F64 ||
                         Units(hidden_).dtype == DType::F64;
  add_parameter("w", w.astype(is_double ? DType::F64 : DType::F32).copy());
  add_layer(*this, "visible", visible_);
  add_layer(*this, "hidden", hidden_);
  static_cast<void>(Pair(*this));
  if (is_double) to(DType::F64);
}

Tensor RBM::energy(const Tensor& v, const Tensor& h) const {
  const Pair pair(*this);
  const Batch seen = pair.visible.take("energy", "v", v);
  const Batch unseen = pair.hidden.take("energy", "h", h);
  if (seen.leading != unseen.leading) {
    refuse("energy: v is a batch of {}, but h is one of {}", spelled(seen.leading),
           spelled(unseen.leading));
  }
  return run(fmt::format("y[b] := inputs@ * {}(h@) |> first[b] + second[b] - _",
                         to_string(pair.hidden.dtype)),
             {{"inputs", pair.inputs_of_hidden(seen.x)},
              {"h", unseen.x},
              {"first", pair.visible.energy(seen.x)},
              {"second", pair.hidden.energy(unseen.x)}})
      .reshape(seen.leading);
}

Tensor RBM::free_energy(const Tensor& v, double beta) const {
  constexpr std::string_view op = "free_energy";
  const Pair pair(*this);
  const auto [x, leading] = pair.visible.take(op, "v", v);
  return pair.free_energy(x, checked(op, beta)).reshape(leading);
}

Tensor RBM::mean_h_from_v(const Tensor& v, double beta) const {
  constexpr std::string_view op = "mean_h_from_v";
  const Pair pair(*this);
  const auto [x, leading] = pair.visible.take(op, "v", v);
  return pair.hidden.give(
      pair.hidden.compute(Quantity::Mean, pair.from_visible(x, checked(op, beta))), leading);
}

Tensor RBM::mean_v_from_h(const Tensor& h, double beta) const {
  constexpr std::string_view op = "mean_v_from_h";
  const Pair pair(*this);
  const auto [x, leading] = pair.hidden.take(op, "h", h);
  return pair.visible.give(
      pair.visible.compute(Quantity::Mean, pair.from_hidden(x, checked(op, beta))), leading);
}

Tensor RBM::sample_h_from_v(const Tensor& key, const Tensor& v, double beta) const {
  constexpr std::string_view op = "sample_h_from_v";
  const Pair pair(*this);
  require_key(op, key, pair.w.device());
  const auto [x, leading] = pair.visible.take(op, "v", v);
  return pair.hidden.give(pair.hidden.sample(key, pair.from_visible(x, checked(op, beta))),
                          leading);
}

Tensor RBM::sample_v_from_h(const Tensor& key, const Tensor& h, double beta) const {
  constexpr std::string_view op = "sample_v_from_h";
  const Pair pair(*this);
  require_key(op, key, pair.w.device());
  const auto [x, leading] = pair.hidden.take(op, "h", h);
  return pair.visible.give(pair.visible.sample(key, pair.from_hidden(x, checked(op, beta))),
                           leading);
}

Tensor RBM::sample_v_from_v(const Tensor& key, const Tensor& v, const GibbsOptions& options) const {
  constexpr std::string_view op = "sample_v_from_v";
  const Pair pair(*this);
  require_key(op, key, pair.w.device());
  require_at_least(op, "steps", options.steps, 0);
  const double beta = checked(op, options.beta);
  const auto [x, leading] = pair.visible.take(op, "v", v);
  std::optional<Held> held;
  if (options.fixed) held = held_units(op, pair.visible, *options.fixed, v, x);
  if (options.steps == 0) return v.astype(pair.visible.dtype).copy();
  return pair.visible.give(pair.sweep(key, x, options.steps, beta, held), leading);
}

Tensor RBM::reconstruct(const Tensor& v, double beta) const {
  constexpr std::string_view op = "reconstruct";
  const Pair pair(*this);
  const auto [x, leading] = pair.visible.take(op, "v", v);
  const Tensor h = pair.hidden.compute(Quantity::Mean, pair.from_visible(x, checked(op, beta)));
  return pair.visible.give(pair.visible.compute(Quantity::Mean, pair.from_hidden(h, beta)),
                           leading);
}

Tensor RBM::reconstruction_error(const Tensor& key, const Tensor& v,
                                 const GibbsOptions& options) const {
  constexpr std::string_view op = "reconstruction_error";
  const Units units(visible_);
  const auto [before, leading] = units.take(op, "v", v);
  const Tensor after = units.take_inputs(op, "v", sample_v_from_v(key, v, options)).x;
  return run(fmt::format("(mean) y[b] := abs(after@ - {}(before@))", to_string(units.dtype)),
             {{"after", after}, {"before", before}})
      .reshape(leading);
}

}  // namespace ricci::rbm
