#include <fmt/ranges.h>
#include <algorithm>

#include "rbm/units.hpp"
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

}  // namespace

Layer::Layer(std::string_view kind, const Tensors& parameters) : kind_(kind) {
  const Kind& own = kind_named(kind);
  if (parameters.size() != own.parameters.size()) {
    refuse("a {} layer takes {}, but got {} tensors", kind, fmt::join(own.parameters, ", "),
           parameters.size());
  }
  const Tensor& first = parameters[0];
  if (first.size() == 0 || (own.has_classes() && first.ndim() == 0)) {
    refuse("a {} layer cannot have shape {}", kind, spelled(first.shape()));
  }
  const bool is_double = std::ranges::count(parameters, DType::F64, &Tensor::dtype) > 0;
  for (std::size_t n = 0; n < parameters.size(); ++n) {
    const Tensor& given = parameters[n];
    const std::string_view name = own.parameters[n];
    if (given.shape() != first.shape() || given.device() != first.device()) {
      refuse("{} layer: {} has shape {} on {}, but {} has shape {} on {}", kind, name,
             spelled(given.shape()), given.device().name(), own.parameters[0],
             spelled(first.shape()), first.device().name());
    }
    const bool is_gamma = n >= own.thetas();
    if (first_failure("", is_gamma ? "isfinite(x@) && x@ != 0" : "isfinite(x@)",
                      given.reshape({1, -1, 1}))) {
      refuse("{} layer: {} must be finite{}", kind, name, is_gamma ? ", and not 0" : "");
    }
    add_parameter(name, given.astype(is_double ? DType::F64 : DType::F32).copy());
  }
}

Layer Layer::neutral(std::string_view kind, const Shape& shape, DType dtype, const Device& device) {
  const Kind& own = kind_named(kind);
  Tensors parameters(own.thetas(), zeros(shape, dtype, device));
  parameters.resize(own.parameters.size(), ones(shape, dtype, device));
  return {kind, parameters};
}

Shape Layer::shape() const { return tensor(kind_named(kind_).parameters[0]).shape(); }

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
