// First values from the data, and the gauge of Potts layers.
#include "rbm/fitting.hpp"

#include <cmath>

#include "ricci/elementwise.hpp"
#include "ricci/ops.hpp"
#include "ricci/random.hpp"

namespace ricci::rbm {
namespace {

void put(const Layer& layer, const Tensors& values) {
  const Kind& kind = kind_named(layer.kind());
  for (std::size_t n = 0; n < values.size(); ++n)
    layer.tensor(kind.parameters[n]).copy_from(values[n].reshape(layer.shape()));
}

/// `w` has the axes of `own` first, and this gives it back so. A site has exactly one class on, so
/// what its weights lose becomes a field on the other layer.
Tensor level(const Layer& own, const Layer& other, const Tensor& w) {
  const Units units(own);
  if (!units.kind.has_classes()) return w;
  put(own, {units.parameters[0] - mean(units.parameters[0], 1, true)});
  const Tensor centre = mean(w, 1, true);
  const Tensor shift = sum(centre, {0, 1});
  const Units others(other);
  Tensors thetas;
  for (std::size_t n = 0; n < others.kind.thetas(); ++n)
    thetas.push_back(others.parameters[n] + shift);
  put(other, thetas);
  return w - centre;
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

Tensors fitted(const Units& units, const Tensor& x, const Tensor& weights) {
  const Tensor centre =
      run(fmt::format("(mean) y[s,c] := weights[b] * {}(x@)", to_string(units.dtype)),
          {{"x", x}, {"weights", weights}});
  const std::string_view kind = units.kind.name;
  if (units.kind.is_discrete()) {
    // One made-up sample of each state keeps the logarithms finite.
    const Tensor share = kind == "spin" ? (centre + 1.0) / 2.0 : centre;
    const double prior = 1 / static_cast<double>(x.size(0));
    if (kind == "potts") return {log(share + prior)};
    return {log((share + prior) / (relu(1.0 - share) + prior)) * (kind == "spin" ? 0.5 : 1.0)};
  }
  // A rectified unit starts as half a normal. A constant one gets a small share of the others'
  // variance.
  const Tensor origin = kind == "relu" ? zeros_like(centre) : centre;
  const Tensor gamma =
      run(fmt::format(
              "(mean) v[s,c] := weights[b] * abs2({}(x@) - origin[s,c])\n(mean) usual := v[s,c]\n"
              "y[s,c] := 1 / where(usual > 0, max(v[s,c], usual / 1000), 1)",
              to_string(units.dtype)),
          {{"x", x}, {"weights", weights}, {"origin", origin}});
  Tensors parameters(units.kind.thetas(), origin * gamma);
  parameters.resize(units.parameters.size(), gamma);
  return parameters;
}

void initialize(const RBM& machine, const Tensor& key, const Tensor& data,
                const std::optional<Tensor>& weights) {
  constexpr std::string_view op = "initialize";
  const auto [visible, hidden, w] = Pair(machine);
  require_key(op, key, w.device());
  const Tensor x = take_samples(op, visible, data);
  const Tensor shares = take_weights(op, visible, data, weights);
  put(machine.visible(), fitted(visible, x, shares));
  put(machine.hidden(),
      Units(Layer::neutral(hidden.kind.name, hidden.shape, hidden.dtype, hidden.device))
          .parameters);
  // A hidden unit's input then has a deviation of about 0.1.
  const Tensor scale = run(
      fmt::format(
          "total := weights[b] * abs2({}(x@)) |> where(_ > 0, 0.1 * rsqrt(_ / size(x, 0)), 0.1)",
          to_string(visible.dtype)),
      {{"x", x}, {"weights", shares}});
  machine.w().copy_from(random::normal(key, machine.w().shape(), visible.dtype, w.device()) *
                        scale);
  zerosum(machine);
}

void zerosum(const RBM& machine) {
  const Pair pair(machine);
  if (!pair.visible.kind.has_classes() && !pair.hidden.kind.has_classes()) return;
  const std::vector<int> swap = {2, 3, 0, 1};
  Tensor w = level(machine.visible(), machine.hidden(), pair.w);
  w = level(machine.hidden(), machine.visible(), w.permute(swap)).permute(swap);
  machine.w().copy_from(w.reshape(machine.w().shape()));
}

}  // namespace ricci::rbm
