#include <algorithm>
#include <cmath>
#include <utility>

#include "rbm/pair.hpp"
#include "ricci/elementwise.hpp"
#include "ricci/ops.hpp"
#include "ricci/random.hpp"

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

/// Copies, with zeros and ones for those that such a machine has and that are not given.
Standardization completed(const RBM& machine, Standardization given, DType dtype,
                          const Device& device) {
  const bool has_scales = given.scale_v || given.scale_h;
  const bool has_offsets = has_scales || given.offset_v || given.offset_h;
  for (const auto& [name, member, is_visible, is_scale] : kStatistics) {
    std::optional<Tensor>& x = given.*member;
    const Shape shape = (is_visible ? machine.visible() : machine.hidden()).shape();
    if (x) {
      x = x->astype(dtype).copy();
    } else if (is_scale ? has_scales : has_offsets) {
      x = full(shape, is_scale ? 1.0 : 0.0, dtype, device);
    }
  }
  return given;
}

Shape common_batch(std::string_view op, const Shape& of_v, const Shape& of_h) {
  Shape both = of_v.size() < of_h.size() ? of_h : of_v;
  const Shape& shorter = of_v.size() < of_h.size() ? of_v : of_h;
  auto size = both.end() - std::ssize(shorter);
  for (const std::int64_t other : shorter) {
    if (*size == 1) *size = other;
    if (*size++ != other && other != 1)
      refuse("{}: v is a batch of {}, but h is one of {}", op, spelled(of_v), spelled(of_h));
  }
  return both;
}

Tensor coupling(std::string_view op, const RBM& machine, const Tensor& v, const Tensor& h) {
  const Units visible(machine.visible());
  const Units hidden(machine.hidden());
  const Shape leading =
      common_batch(op, visible.take(op, "v", v).leading, hidden.take(op, "h", h).leading);
  Shape shape = leading;
  shape.insert(shape.end(), hidden.shape.begin(), hidden.shape.end());
  const auto spread = [&](const Tensor& x) {
    return hidden.take_inputs(op, "h", x.broadcast_to(shape)).x;
  };
  const std::optional<Tensor> offset = machine.standardization().offset_h;
  const Tensor inputs = machine.inputs_h_from_v(v);
  const Tensor states = h.astype(hidden.dtype);
  return run("y[b] := inputs@ * h@ |> -_",
             {{"inputs", spread(inputs)}, {"h", spread(offset ? states - *offset : states)}})
      .reshape(leading);
}

}  // namespace

RBM::RBM(Layer visible, Layer hidden) : visible_(std::move(visible)), hidden_(std::move(hidden)) {
  if (&visible_.impl() == &hidden_.impl())
    refuse("RBM: one layer cannot be both visible and hidden");
  add_layer(*this, "visible", visible_);
  add_layer(*this, "hidden", hidden_);
}

void RBM::adopt(const Tensor& w, const Standardization& standardization) const {
  add_parameter("w", w);
  for (const Statistic& each : kStatistics) {
    if (const std::optional<Tensor>& x = standardization.*each.member) add_buffer(each.name, *x);
  }
  require_fit(*this);
}

RBM::RBM(Layer visible, Layer hidden, const Tensor& w, const Standardization& standardization)
    : RBM(std::move(visible), std::move(hidden)) {
  if (!is_finite(w)) refuse("RBM: w must be finite");
  const bool is_double =
      w.dtype() == DType::F64 || std::ranges::any_of(parameters(), [](const nn::Parameter& each) {
        return each.value().dtype() == DType::F64;
      });
  const DType dtype = is_double ? DType::F64 : DType::F32;
  adopt(w.astype(dtype).copy(), completed(*this, standardization, dtype, w.device()));
  if (const auto flaw = flaw_of(this->standardization())) refuse("RBM: {}", *flaw);
  if (is_double) to(DType::F64);
}

RBM RBM::sharing(Layer visible, Layer hidden, const Tensor& w,
                 const Standardization& standardization) {
  RBM machine(std::move(visible), std::move(hidden));
  machine.adopt(w, standardization);
  for (const auto& [name, tensor] : machine.state_dict()) {
    if (tensor.dtype() == w.dtype()) continue;
    refuse("RBM: {} is {} and w is {}, but shared tensors must have one type", name,
           to_string(tensor.dtype()), to_string(w.dtype()));
  }
  return machine;
}

Standardization RBM::standardization() const {
  Standardization own;
  for (const Statistic& each : kStatistics) {
    if (const std::optional<nn::Parameter> found = find(each.name))
      own.*each.member = found->value();
  }
  return own;
}

void RBM::check() const {
  if (const std::optional<std::string> flaw = flaw_of(*this)) refuse("RBM: {}", *flaw);
}

Tensor RBM::energy(const Tensor& v, const Tensor& h) const {
  const auto alone = [](const Layer& layer, const Tensor& x) {
    const Units units(layer);
    const Batch batch = units.take_inputs("energy", "x", x);
    return units.energy(batch.x).reshape(batch.leading);
  };
  // It comes first, since it checks both batches.
  const Tensor between = coupling("energy", *this, v, h);
  return alone(visible_, v) + alone(hidden_, h) + between;
}

Tensor RBM::interaction_energy(const Tensor& v, const Tensor& h) const {
  return coupling("interaction_energy", *this, v, h);
}

Tensor RBM::free_energy(const Tensor& v, double beta) const {
  constexpr std::string_view op = "free_energy";
  const Pair pair(*this);
  const auto [x, leading] = pair.visible.take(op, "v", v);
  return pair.free_energy(x, checked(op, beta)).reshape(leading);
}

Tensor RBM::inputs_h_from_v(const Tensor& v) const {
  const Pair pair(*this);
  const auto [x, leading] = pair.visible.take_inputs("inputs_h_from_v", "v", v);
  const Tensor inputs = pair.inputs_of_hidden(x);
  return pair.hidden.give(pair.shifts ? inputs + pair.shifts->hidden : inputs, leading);
}

Tensor RBM::inputs_v_from_h(const Tensor& h) const {
  const Pair pair(*this);
  const auto [x, leading] = pair.hidden.take_inputs("inputs_v_from_h", "h", h);
  const Tensor inputs = pair.inputs_of_visible(x);
  return pair.visible.give(pair.shifts ? inputs + pair.shifts->visible : inputs, leading);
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

Tensor RBM::metropolis(const Tensor& key, const Tensor& v, std::int64_t steps, double beta) const {
  constexpr std::string_view op = "metropolis";
  const Pair pair(*this);
  require_key(op, key, pair.w.device());
  require_at_least(op, "steps", steps, 0);
  require_size(op, "beta", beta);
  const auto [start, leading] = pair.visible.take(op, "v", v);
  Tensor x = start.astype(pair.visible.dtype).copy();
  Tensor energy = pair.free_energy(x);
  for (std::int64_t step = 0; step < steps; ++step) {
    const Tensor keys = random::split(random::fold_in(key, step));
    const Tensor proposal = pair.sweep(keys.index({0}), x, 1);
    const Tensor next = pair.free_energy(proposal);
    // A sweep is in balance with exp(-free energy), so only the rest of beta enters.
    const Tensor accepts =
        run("y[b] := uniform(key) < exp(rest * (now[b] - next[b]))",
            {{"key", keys.index({1})}, {"rest", beta - 1}, {"now", energy}, {"next", next}});
    x = where(accepts.reshape({x.size(0), 1, 1}), proposal, x);
    energy = where(accepts, next, energy);
  }
  return pair.visible.give(x, leading);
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
