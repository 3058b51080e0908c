#include "train/optimizer.hpp"

#include <cmath>
#include <map>

#include "api/grad/tape.hpp"
#include "core/check.hpp"
#include "core/interrupt.hpp"
#include "core/layout.hpp"
#include "nn/arguments.hpp"
#include "nn/built_formula.hpp"
#include "ricci/ops.hpp"

namespace ricci::optim {
namespace {

void check(std::string_view op, const nn::Parameters& parameters, const Tensors& gradients) {
  if (gradients.size() != parameters.size()) {
    fail("{}: there are {} parameters, but {} gradients", op, parameters.size(), gradients.size());
  }
  for (std::size_t n = 0; n < gradients.size(); ++n) {
    const std::string number = std::to_string(n);
    const std::string names[] = {"parameter " + number, "gradient " + number};
    const nn::Named parameter = {names[0], parameters[n].value()};
    const nn::Named gradient = {names[1], gradients[n]};
    nn::require_same_device(op, {parameter, gradient});
    nn::require_float(op, {parameter, gradient});
    nn::require_shape(op, gradient, parameter.tensor->shape(), "that of its parameter");
    nn::require_writable(op, parameter);
  }
}

/// Where somebody else has changed the parameter, its master follows.
std::string through_master(std::string_view update, DType dtype) {
  return fmt::format(
      "p[...] = where({}(p[...]) == narrow[...], p[...], narrow[...])\n{}\nnarrow[...] = p[...]",
      to_string(dtype), update);
}

}  // namespace

void Optimizer::Impl::align() {
  kept.resize(parameters.size());
  updates.resize(parameters.size());
  masters.resize(parameters.size());
  for (std::size_t n = 0; n < parameters.size(); ++n) {
    const Tensor& value = parameters[n].value();
    const DType type = nn::working_type(value.dtype());
    while (kept[n].size() < slots.size())
      kept[n].emplace_back(zeros(value.shape(), type, value.device()));
    for (const nn::Parameter& each : kept[n]) {
      if (each.value().shape() != value.shape()) {
        fail(
            "{}: parameter {} now has shape {}, but had {} in earlier steps\n  make a new "
            "optimiser",
            op, n, format_dims(value.shape()), format_dims(each.value().shape()));
      }
      each.replace(asarray(each.value(), type, value.device()));
    }
    std::optional<nn::Parameter>& master = masters[n];
    if (type == value.dtype()) {
      master.reset();
    } else if (master && master->value().shape() == value.shape()) {
      master->replace(master->value().to(value.device()));
    } else {
      master.emplace(value.astype(type));
    }
  }
}

void Optimizer::step(const Tensors& gradients) const {
  Impl& own = *impl_;
  check(own.op, own.parameters, gradients);
  const double rate = learning_rate();
  own.align();
  const nn::BuiltFormula update(own.op, own.formula);
  std::map<DType, nn::BuiltFormula> narrow_updates;
  const Uninterrupted whole;
  for (std::size_t n = 0; n < gradients.size(); ++n) {
    if (tape::is_absent(gradients[n])) continue;
    const Tensor& value = own.parameters[n].value();
    const std::optional<nn::Parameter>& master = own.masters[n];
    std::vector<Argument> arguments = own.numbers(own.updates[n]++);
    arguments.insert(arguments.end(),
                     {{"lr", rate}, {"p", master ? master->value() : value}, {"g", gradients[n]}});
    for (std::size_t slot = 0; slot < own.slots.size(); ++slot)
      arguments.push_back({own.slots[slot].name_in_formula, own.kept[n][slot].value()});
    if (!master) {
      update.run(arguments);
      continue;
    }
    arguments.push_back({"narrow", value});
    const DType dtype = value.dtype();
    if (!narrow_updates.contains(dtype))
      narrow_updates.try_emplace(dtype, own.op, through_master(own.formula, dtype));
    narrow_updates.at(dtype).run(arguments);
  }
  ++own.steps;
}

Tensor Optimizer::minimize(const std::function<Tensor()>& loss) const {
  const auto [value, gradients] = nn::value_and_grad(parameters(), loss);
  step(gradients);
  return value;
}

const nn::Parameters& Optimizer::parameters() const { return impl_->parameters; }

std::int64_t Optimizer::steps() const { return impl_->steps; }

double Optimizer::learning_rate() const {
  const double rate = impl_->rate(impl_->steps);
  if (rate >= 0 && std::isfinite(rate)) return rate;
  fail("{}: lr must be finite and at least 0, but is {} at step {}", impl_->op, rate, impl_->steps);
}

void Optimizer::set_learning_rate(Schedule lr) const { impl_->rate = std::move(lr); }

}  // namespace ricci::optim
