#include "train/optimizer.hpp"

#include <cmath>

#include "core/check.hpp"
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

}  // namespace

void Optimizer::Impl::align() {
  kept.resize(parameters.size());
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
  }
}

void Optimizer::step(const Tensors& gradients) const {
  Impl& own = *impl_;
  check(own.op, own.parameters, gradients);
  std::vector<Argument> arguments = own.numbers(own.steps);
  arguments.push_back({"lr", learning_rate()});
  const std::size_t shared = arguments.size();
  own.align();
  const nn::BuiltFormula update(own.op, own.formula);
  for (std::size_t n = 0; n < gradients.size(); ++n) {
    arguments.resize(shared);
    arguments.insert(arguments.end(), {{"p", own.parameters[n].value()}, {"g", gradients[n]}});
    for (std::size_t slot = 0; slot < own.slots.size(); ++slot)
      arguments.push_back({own.slots[slot].name_in_formula, own.kept[n][slot].value()});
    update.run(arguments);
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
