#include <fmt/ranges.h>
#include <algorithm>

#include "rbm/units.hpp"
#include "ricci/elementwise.hpp"
#include "ricci/ops.hpp"

namespace ricci::rbm {
namespace {

Batch inputs_for(const Units& units, std::string_view op, const std::optional<Tensor>& inputs) {
  return inputs ? units.take_inputs(op, "inputs", *inputs) : Batch{units.no_field(1), {}};
}

Tensor by_unit(const Layer& layer, std::string_view op, Quantity quantity,
               const std::optional<Tensor>& inputs) {
  const Units units(layer);
  const auto [x, leading] = inputs_for(units, op, inputs);
  return units.give(units.compute(quantity, {x}), leading);
}

/// Checks the count, the shapes and the devices.
const Kind& kind_for(std::string_view kind, const Tensors& parameters) {
  const Kind& own = kind_named(kind);
  if (parameters.size() != own.parameters.size()) {
    std::vector<std::string_view> names;
    for (const Slot& slot : own.parameters) names.push_back(slot.name);
    refuse("a {} layer takes {}, but got {} tensors", kind, fmt::join(names, ", "),
           parameters.size());
  }
  const Tensor& first = parameters[0];
  if (first.size() == 0 || (own.has_classes() && first.ndim() == 0)) {
    refuse("a {} layer cannot have shape {}", kind, spelled(first.shape()));
  }
  for (std::size_t n = 0; n < parameters.size(); ++n) {
    const Tensor& given = parameters[n];
    if (given.shape() == first.shape() && given.device() == first.device()) continue;
    refuse("{} layer: {} has shape {} on {}, but {} has shape {} on {}", kind,
           own.parameters[n].name, spelled(given.shape()), given.device().name(),
           own.parameters[0].name, spelled(first.shape()), first.device().name());
  }
  return own;
}

/// From the parameters of a dReLU to those of a kind with a skew.
Tensors skewed(const Kind& kind, const Tensors& sides) {
  const Arguments given = {
      {"above", sides[0]}, {"below", sides[1]}, {"plus", abs(sides[2])}, {"minus", abs(sides[3])}};
  const std::string gamma = "2 / (1 / plus[s,c] + 1 / minus[s,c])";
  const std::string over_sum = " / (plus[s,c] + minus[s,c])";
  return {run("y[s,c] := (above[s,c] * minus[s,c] + below[s,c] * plus[s,c])" + over_sum, given),
          run("y[s,c] := " + gamma, given),
          run("y[s,c] := " + gamma + " * (above[s,c] - below[s,c])" + over_sum, given),
          run(fmt::format("y[s,c] := {}", kind.skew), given)};
}

}  // namespace

Layer::Layer(std::string_view kind, const Tensors& parameters) : kind_(kind) {
  const Kind& own = kind_for(kind, parameters);
  const bool is_double = std::ranges::count(parameters, DType::F64, &Tensor::dtype) > 0;
  for (std::size_t n = 0; n < parameters.size(); ++n) {
    add_parameter(own.parameters[n].name,
                  parameters[n].astype(is_double ? DType::F64 : DType::F32).copy());
  }
  check();
}

Layer Layer::sharing(std::string_view kind, const Tensors& parameters) {
  const Kind& own = kind_for(kind, parameters);
  const DType dtype = parameters[0].dtype() == DType::F64 ? DType::F64 : DType::F32;
  Layer layer(kind);
  for (std::size_t n = 0; n < parameters.size(); ++n) {
    if (parameters[n].dtype() != dtype) {
      refuse("{} layer: {} is {}, but shared parameters must be all f32 or all f64", kind,
             own.parameters[n].name, to_string(parameters[n].dtype()));
    }
    layer.add_parameter(own.parameters[n].name, parameters[n]);
  }
  return layer;
}

Layer Layer::neutral(std::string_view kind, const Shape& shape, DType dtype, const Device& device) {
  Tensors parameters;
  for (const Slot& slot : kind_named(kind).parameters)
    parameters.push_back(full(shape, slot.role == Role::Gamma ? 1.0 : 0.0, dtype, device));
  return {kind, parameters};
}

Shape Layer::shape() const { return tensor(kind_named(kind_).parameters[0].name).shape(); }

void Layer::check() const {
  if (const std::optional<std::string> flaw = flaw_of(*this)) refuse("{}", *flaw);
}

Layer Layer::as(std::string_view kind) const {
  const Kind& wanted = kind_named(kind);
  const Units units(*this);
  if (wanted.thetas() != 2 || (units.kind.thetas() != 2 && kind_ != "gaussian")) {
    refuse(
        "a {} layer cannot become a {} one\n  a gaussian, drelu, prelu or xrelu layer can become "
        "one of the last three",
        kind_, kind);
  }
  Tensors values = units.parameters;
  if (values.size() == 2) values = {values[0], values[0], values[1], values[1]};
  if (!wanted.skew.empty()) values = skewed(wanted, values);
  for (Tensor& value : values) value = value.reshape(units.shape);
  return {kind, values};
}

Tensor Layer::energy(const Tensor& x) const {
  const Units units(*this);
  const Batch batch = units.take("energy", "x", x);
  return units.energy(batch.x).reshape(batch.leading);
}

Tensor Layer::cgf(const std::optional<Tensor>& inputs) const {
  const Units units(*this);
  const auto [x, leading] = inputs_for(units, "cgf", inputs);
  return units.cgf({x}).reshape(leading);
}

Tensor Layer::mean(const std::optional<Tensor>& inputs) const {
  return by_unit(*this, "mean", Quantity::Mean, inputs);
}

Tensor Layer::var(const std::optional<Tensor>& inputs) const {
  return by_unit(*this, "var", Quantity::Variance, inputs);
}

Tensor Layer::mode(const std::optional<Tensor>& inputs) const {
  return by_unit(*this, "mode", Quantity::Mode, inputs);
}

Tensor Layer::sample(const Tensor& key, const std::optional<Tensor>& inputs) const {
  const Units units(*this);
  require_key("sample", key, units.device);
  const auto [x, leading] = inputs_for(units, "sample", inputs);
  return units.give(units.sample(key, {x}), leading);
}

}  // namespace ricci::rbm
