// Each optimiser's update is one formula, which writes in place and stores nothing else. What
// changes from step to step is a number among its arguments, so no step compiles.
#include <cmath>
#include <utility>

#include "core/check.hpp"
#include "nn/modules/state.hpp"
#include "train/optimizer.hpp"

namespace ricci::optim {
namespace {

using Impl = Optimizer::Impl;

void require_size(std::string_view op, std::string_view name, double value) {
  if (value >= 0 && std::isfinite(value)) return;
  fail("{}: {} must be finite and at least 0, but is {}", op, name, value);
}

std::shared_ptr<Impl> start(std::string_view op, nn::Parameters parameters, const Schedule& lr,
                            double weight_decay) {
  if (parameters.empty()) fail("{}: there is no parameter to train", op);
  nn::require_distinct(op, parameters);
  require_size(op, "lr", lr(0));
  require_size(op, "weight_decay", weight_decay);
  return std::make_shared<Impl>(Impl{op, std::move(parameters), lr});
}

std::string_view slope(double decay) { return decay != 0 ? "(g[...] + decay * p[...])" : "g[...]"; }

std::shared_ptr<Impl> sgd(nn::Parameters parameters, const SgdOptions& options) {
  const auto& [lr, momentum, dampening, decay, nesterov] = options;
  const std::shared_ptr<Impl> state = start("SGD", std::move(parameters), lr, decay);
  require_size("SGD", "momentum", momentum);
  require_size("SGD", "dampening", dampening);
  if (nesterov && (momentum == 0 || dampening != 0)) {
    fail("SGD: nesterov needs a momentum, and no dampening");
  }
  if (momentum == 0) {
    state->formula = fmt::format("p[...] -= lr * {}", slope(decay));
  } else {
    state->slots = {{"momentum_buffer", "b"}};
    state->formula = fmt::format(
        fmt::runtime(
            nesterov ? "b[...] = momentum * b[...] + {0}; p[...] -= lr * ({0} + momentum * b[...])"
                     : "b[...] = momentum * b[...] + fresh * {0}; p[...] -= lr * b[...]"),
        slope(decay));
  }
  state->numbers = [options](std::int64_t steps) -> std::vector<Argument> {
    // The first step is not dampened.
    return {{"momentum", options.momentum},
            {"fresh", steps == 0 ? 1 : 1 - options.dampening},
            {"decay", options.weight_decay}};
  };
  return state;
}

std::shared_ptr<Impl> adam(std::string_view op, nn::Parameters parameters,
                           const AdamOptions& options, bool is_decoupled) {
  constexpr std::string_view kUpdate = R"(
    m[...] += rate1 * ({0} - m[...])
    v[...] = (1 - rate2) * v[...] + rate2 * abs2({0})
    p[...] -= lr * ({1}unbias1 * m[...] / (sqrt(v[...]) * unbias2 + eps)))";
  const auto& [lr, betas, eps, decay] = options;
  const std::shared_ptr<Impl> state = start(op, std::move(parameters), lr, decay);
  require_size(op, "eps", eps);
  for (const double beta : {betas.first, betas.second}) {
    if (!(beta >= 0 && beta < 1))
      fail("{}: betas must be from 0 to below 1, but one is {}", op, beta);
  }
  state->slots = {{"exp_avg", "m"}, {"exp_avg_sq", "v"}};
  state->formula = fmt::format(kUpdate, slope(is_decoupled ? 0 : decay),
                               is_decoupled && decay != 0 ? "decay * p[...] + " : "");
  state->numbers = [options](std::int64_t steps) -> std::vector<Argument> {
    const auto [first, second] = options.betas;
    const auto count = static_cast<double>(steps) + 1;
    return {{"rate1", 1 - first},
            {"rate2", 1 - second},
            {"unbias1", 1 / (1 - std::pow(first, count))},
            {"unbias2", 1 / std::sqrt(1 - std::pow(second, count))},
            {"eps", options.eps},
            {"decay", options.weight_decay}};
  };
  return state;
}

}  // namespace

SGD::SGD(nn::Parameters parameters, const SgdOptions& options)
    : Optimizer(sgd(std::move(parameters), options)) {}

Adam::Adam(nn::Parameters parameters, const AdamOptions& options)
    : Optimizer(adam("Adam", std::move(parameters), options, false)) {}

AdamW::AdamW(nn::Parameters parameters, const AdamWOptions& options)
    : Optimizer(adam("AdamW", std::move(parameters),
                     {options.lr, options.betas, options.eps, options.weight_decay}, true)) {}

}  // namespace ricci::optim
