// First values for the parameters, from the data.
#include "rbm/fitting.hpp"

#include <cmath>

#include "rbm/pair.hpp"
#include "ricci/elementwise.hpp"
#include "ricci/ops.hpp"
#include "ricci/random.hpp"

namespace ricci::rbm {
namespace {

constexpr std::string_view kOp = "initialize";

Tensor fitted_theta(const Units& units, const Tensor& centre, std::int64_t samples,
                    std::optional<double> epsilon) {
  const double half = units.kind.name == "spin" ? 0.5 : 1;
  const Tensor share = units.kind.name == "spin" ? (centre + 1.0) / 2.0 : centre;
  // One made-up sample of each state keeps the logarithms finite.
  const auto lifted = [&](const Tensor& x) {
    if (!epsilon) return relu(x) + 1 / static_cast<double>(samples);
    return run("y[s,c] := clip(x[s,c], least, 1 - least)", {{"x", x}, {"least", *epsilon * half}});
  };
  if (units.kind.has_classes()) return log(lifted(share));
  return log(lifted(share) / lifted(1.0 - share)) * half;
}

Tensor fitted_gamma(const Units& units, const Tensor& x, const Tensor& weights,
                    const Tensor& origin, std::optional<double> epsilon) {
  const Tensor variance =
      run(fmt::format("(mean) v[s,c] := weights[b] * abs2({}(x@) - origin[s,c])",
                      to_string(units.dtype)),
          {{"x", x}, {"weights", weights}, {"origin", origin}});
  if (epsilon) return 1.0 / (variance + *epsilon);
  // A constant unit gets a small share of the others' variance.
  return run("(mean) usual := v[s,c]\ny[s,c] := 1 / where(usual > 0, max(v[s,c], usual / 1000), 1)",
             {{"v", variance}});
}

/// The mean square of the length of a visible state.
Tensor mean_square(const Units& units, const std::optional<Tensor>& data,
                   const std::optional<Tensor>& weights) {
  if (!data) {
    const Field none = {units.no_field(1)};
    return sum(units.compute(Quantity::Variance, none) + abs2(units.compute(Quantity::Mean, none)));
  }
  return run(
      fmt::format("y := weights[b] * abs2({}(x@)) |> _ / size(x, 0)", to_string(units.dtype)),
      {{"x", units.take_inputs(kOp, "data", *data).x},
       {"weights", take_weights(kOp, units, *data, weights)}});
}

}  // namespace

Tensor take_samples(std::string_view op, const Units& units, const Tensor& data) {
  Tensor x = units.take(op, "data", data).x;
  if (x.size(0) == 0)
    refuse("{}: data has shape {}, so there is no sample", op, spelled(data.shape()));
  return x;
}

Tensor take_weights(std::string_view op, const Units& units, const Tensor& data,
                    const std::optional<Tensor>& weights) {
  const auto [x, leading] = units.take_inputs(op, "data", data);
  if (!weights) return ones({x.size(0)}, units.dtype, units.device);
  if (weights->shape() != leading || weights->device() != units.device) {
    refuse("{}: weights has shape {} on {}, but needs one for each sample: {} on {}", op,
           spelled(weights->shape()), weights->device().name(), spelled(leading),
           units.device.name());
  }
  const Tensor given = weights->astype(units.dtype).reshape({-1});
  Tensor scaled = given / mean(given);
  if (first_failure("", "x@ >= 0", given.reshape({1, -1, 1})) || !is_finite(scaled)) {
    refuse("{}: weights must be finite and at least 0, and not all 0", op);
  }
  return scaled;
}

Tensors fitted(const Units& units, const Tensor& x, const Tensor& weights,
               std::optional<double> epsilon) {
  const Tensor centre =
      run(fmt::format("(mean) y[s,c] := weights[b] * {}(x@)", to_string(units.dtype)),
          {{"x", x}, {"weights", weights}});
  if (units.kind.is_discrete()) return {fitted_theta(units, centre, x.size(0), epsilon)};
  // A rectified unit starts as half a normal, and any other as a whole one.
  const Tensor origin = units.kind.name == "relu" ? zeros_like(centre) : centre;
  const Tensor gamma = fitted_gamma(units, x, weights, origin, epsilon);
  Tensors parameters;
  for (const Slot& slot : units.kind.parameters) {
    if (slot.role == Role::Theta) {
      parameters.push_back(origin * gamma);
    } else {
      parameters.push_back(slot.role == Role::Gamma ? gamma : zeros_like(gamma));
    }
  }
  return parameters;
}

void initialize(const Layer& layer, const std::optional<Tensor>& data,
                const std::optional<Tensor>& weights, std::optional<double> epsilon) {
  if (epsilon && !(*epsilon > 0 && *epsilon < 0.5))
    refuse("{}: epsilon must lie between 0 and 0.5, but is {}", kOp, *epsilon);
  const Units units(layer);
  const std::vector<Slot>& slots = units.kind.parameters;
  if (!data) {
    if (weights) refuse("{}: there are weights, but no data", kOp);
    for (const Slot& slot : slots)
      layer.tensor(slot.name).fill(slot.role == Role::Gamma ? 1.0 : 0.0);
    return;
  }
  const Tensor x = take_samples(kOp, units, *data);
  const Tensors values = fitted(units, x, take_weights(kOp, units, *data, weights), epsilon);
  for (std::size_t n = 0; n < slots.size(); ++n) put(layer.tensor(slots[n].name), values[n]);
}

void initialize(const RBM& machine, const Tensor& key, const std::optional<Tensor>& data,
                const std::optional<Tensor>& weights, std::optional<double> epsilon) {
  require_fit(machine);
  const Tensor w = machine.w();
  require_key(kOp, key, w.device());
  initialize(machine.visible(), data, weights, epsilon);
  initialize(machine.hidden());
  const Units visible(machine.visible());
  // A hidden unit's input then has a deviation of about 0.1.
  const Tensor scale = run("y := where(total > 0, 0.1 * rsqrt(total), 0.1)",
                           {{"total", mean_square(visible, data, weights)}});
  w.copy_from(random::normal(key, w.shape(), visible.dtype, w.device()) * scale);
  const Standardization own = machine.standardization();
  for (const Statistic& each : kStatistics) {
    if (const std::optional<Tensor>& x = own.*each.member) x->fill(each.is_scale ? 1.0 : 0.0);
  }
  zerosum(machine);
  if (own.offset_v && data) fit_standardization(machine, *data, {.weights = weights});
}

}  // namespace ricci::rbm
