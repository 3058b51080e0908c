#include "train/optimizer.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "api/grad/tape.hpp"
#include "api/jit/recorder.hpp"
#include "core/check.hpp"
#include "core/interrupt.hpp"
#include "core/layout.hpp"
#include "core/number.hpp"
#include "nn/arguments.hpp"
#include "nn/modules/state.hpp"
#include "ops/built_formula.hpp"
#include "ricci/ops.hpp"

namespace ricci::optim {
namespace {

/// Where somebody else has changed the parameter, its master follows.
std::string through_master(std::string_view update, DType dtype) {
  return fmt::format(
      "p[...] = where({}(p[...]) == narrow[...], p[...], narrow[...])\n{}\nnarrow[...] = p[...]",
      to_string(dtype), update);
}

double rate_of(const Optimizer::Impl& own) {
  const double rate = own.rate(own.steps);
  if (rate >= 0 && std::isfinite(rate)) return rate;
  fail("{}: lr must be finite and at least 0, but is {} at step {}", own.op, rate, own.steps);
}

void count_step(Optimizer::Impl& own, const std::vector<std::size_t>& reached, int change) {
  own.steps += change;
  for (const std::size_t n : reached) own.updates[n] += change;
}

/// The rate, and then the numbers of each parameter that the step reaches.
std::vector<Operand> numbers_of_step(const Optimizer::Impl& own,
                                     const std::vector<std::size_t>& reached) {
  std::vector<Operand> all = {rate_of(own)};
  std::vector<Argument> numbers;
  std::int64_t count = -1;
  for (const std::size_t n : reached) {
    if (own.updates[n] != count) numbers = own.numbers(count = own.updates[n]);
    for (const Argument& number : numbers) all.push_back(number.value);
  }
  return all;
}

/// Stand-ins for those numbers, which each call of the traced function computes and counts.
std::vector<Operand> traced_numbers(const std::shared_ptr<Optimizer::Impl>& own,
                                    const std::vector<std::size_t>& reached) {
  const auto take = [=](std::span<const Operand>) {
    std::vector<Operand> numbers = numbers_of_step(*own, reached);
    count_step(*own, reached, 1);
    return numbers;
  };
  const std::vector<capture::Form> forms(1 + reached.size() * own->numbers(0).size(),
                                         {.dtype = DType::F64, .is_number = true});
  const Tensors numbers = capture::Recorder::current()->add(
      {.run = take, .undo = [=] { count_step(*own, reached, -1); }}, {}, forms);
  return {numbers.begin(), numbers.end()};
}

}  // namespace

void require_fitting(std::string_view op, const nn::Parameters& parameters,
                     const Tensors& gradients) {
  if (gradients.size() != parameters.size()) {
    fail("{}: there are {} parameters, but {} gradients", op, parameters.size(), gradients.size());
  }
  for (std::size_t n = 0; n < gradients.size(); ++n) {
    const std::string number = std::to_string(n);
    const std::string names[] = {"parameter " + number, "gradient " + number};
    const Named parameter = {names[0], parameters[n].value()};
    const Named gradient = {names[1], gradients[n]};
    require_same_device(op, {parameter, gradient});
    require_float(op, {parameter, gradient});
    require_shape(op, gradient, parameter.tensor->shape(), "that of its parameter");
    nn::require_writable(op, parameter);
  }
}

void Optimizer::Impl::align() {
  const capture::Recorder::Pause at_once;
  kept.resize(parameters.size());
  updates.resize(parameters.size());
  masters.resize(parameters.size());
  for (std::size_t n = 0; n < parameters.size(); ++n) {
    const Tensor& value = parameters[n].value();
    const DType type = working_type(value.dtype());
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
  require_fitting(own.op, own.parameters, gradients);
  if (capture::Recorder* recorder = capture::Recorder::current())
    recorder->guard(&own.version,
                    [own = impl_, seen = own.version] { return own->version == seen; });
  own.align();
  std::vector<std::size_t> reached;
  for (std::size_t n = 0; n < gradients.size(); ++n) {
    if (!tape::is_absent(gradients[n])) reached.push_back(n);
  }
  const std::vector<Operand> numbers =
      capture::is_tracing() ? traced_numbers(impl_, reached) : numbers_of_step(own, reached);
  auto next_number = numbers.begin() + 1;
  const std::vector<Argument> names = own.numbers(0);
  const BuiltFormula update(own.op, own.formula);
  std::map<DType, BuiltFormula> narrow_updates;
  const Uninterrupted whole;
  for (const std::size_t n : reached) {
    const Tensor& value = own.parameters[n].value();
    const std::optional<nn::Parameter>& master = own.masters[n];
    std::vector<Argument> arguments = {
        {"lr", numbers[0]}, {"p", master ? master->value() : value}, {"g", gradients[n]}};
    for (const Argument& each : names) arguments.push_back({each.name, *next_number++});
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
  if (!capture::is_tracing()) count_step(own, reached, 1);
}

Tensor Optimizer::minimize(const std::function<Tensor()>& loss) const {
  const auto [value, gradients] = nn::value_and_grad(parameters(), loss);
  step(gradients);
  return value;
}

const nn::Parameters& Optimizer::parameters() const { return impl_->parameters; }

std::int64_t Optimizer::steps() const {
  if (capture::is_tracing()) capture::refuse_reading("reading an optimiser's steps");
  return impl_->steps;
}

double Optimizer::learning_rate() const {
  if (capture::is_tracing()) capture::refuse_reading("reading an optimiser's rates");
  return rate_of(*impl_);
}

void Optimizer::set_learning_rate(Schedule lr) const {
  const auto set = [own = impl_, lr = std::move(lr)](std::span<const Operand>) {
    own->rate = lr;
    return std::vector<Operand>();
  };
  capture::Recorder* const recorder = capture::Recorder::current();
  recorder != nullptr ? static_cast<void>(recorder->add({.run = set}, {}, {}))
                      : static_cast<void>(set({}));
}

void Optimizer::set_learning_rate(const Tensor& number) const {
  if (!number.impl().is_number || !capture::is_tracing()) {
    return set_learning_rate(Schedule(number.item<double>()));
  }
  const auto set = [own = impl_](std::span<const Operand> given) {
    own->rate = std::get<double>(cast_number(capture::number_of(given[0]), DType::F64));
    return std::vector<Operand>();
  };
  capture::Recorder::current()->add({.run = set}, {number}, {});
}

void Optimizer::adopt_settings(const Optimizer& other) const {
  if (capture::is_tracing()) capture::refuse_reading("changing an optimiser's settings");
  Impl& own = *impl_;
  const Impl& given = other.impl();
  if (!std::ranges::equal(own.slots, given.slots, {}, &Slot::name, &Slot::name)) own.kept.clear();
  std::tie(own.op, own.rate, own.formula, own.slots, own.numbers) =
      std::tie(given.op, given.rate, given.formula, given.slots, given.numbers);
  ++own.version;
}

Groups::Groups(std::vector<Optimizer> optimizers) : optimizers_(std::move(optimizers)) {
  if (optimizers_.empty()) fail("Groups: there is no parameter to train");
  for (const Optimizer& each : optimizers_)
    parameters_.insert(parameters_.end(), each.parameters().begin(), each.parameters().end());
  nn::require_distinct(optimizers_.front().impl().op, parameters_);
}

void Groups::step(const Tensors& gradients) const {
  if (optimizers_.size() == 1) return optimizers_.front().step(gradients);
  require_fitting(optimizers_.front().impl().op, parameters_, gradients);
  const Uninterrupted whole;
  auto first = gradients.begin();
  for (const Optimizer& each : optimizers_) {
    const auto last = first + std::ssize(each.parameters());
    each.step({std::exchange(first, last), last});
  }
}

Tensor Groups::minimize(const std::function<Tensor()>& loss) const {
  const auto [value, gradients] = nn::value_and_grad(parameters_, loss);
  step(gradients);
  return value;
}

}  // namespace ricci::optim
