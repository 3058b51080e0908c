// Optimisers, with PyTorch's rules and defaults, and what goes with them.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "ricci/export.hpp"
#include "ricci/nn/module.hpp"

namespace ricci::optim {

/// The learning rate, by the number of steps taken so far: a number, or any function.
class Schedule {
 public:
  Schedule(double rate) : rate_([rate](std::int64_t) { return rate; }) {}
  template <std::invocable<std::int64_t> Function>
    requires(!std::same_as<Function, Schedule>)
  Schedule(Function rate) : rate_(std::move(rate)) {}

  double operator()(std::int64_t step) const { return rate_(step); }

 private:
  std::function<double(std::int64_t)> rate_;
};

/// Multiplies `lr` by `gamma` after each `step_size` steps.
RICCI_API Schedule step_decay(double lr, std::int64_t step_size, double gamma = 0.1);

/// Rises in a line to `lr` over `warmup` steps, and then falls along half a cosine to `eta_min`,
/// which it keeps from step `steps` on.
RICCI_API Schedule cosine_decay(double lr, std::int64_t steps, double eta_min = 0,
                                std::int64_t warmup = 0);

/// A handle: copies share their state. That follows each parameter to its device, and is `f32` for
/// a narrower float.
class RICCI_API Optimizer {
 public:
  struct Impl;

  /// Updates the parameters in place, from one gradient each, but for those that the loss does not
  /// reach. A refusal changes none.
  void step(const Tensors& gradients) const;
  /// Takes one step down the gradient of `loss`, and gives its value from before.
  Tensor minimize(const std::function<Tensor()>& loss) const;

  const nn::Parameters& parameters() const;
  /// How many it has taken.
  std::int64_t steps() const;
  /// That of the next step.
  double learning_rate() const;
  void set_learning_rate(Schedule lr) const;
  /// From one element, or from a number among the arguments of a function that `jit` traces.
  void set_learning_rate(const Tensor& number) const;

  /// What it keeps for each parameter, under names such as "0.exp_avg". They are not copies.
  std::vector<io::NamedTensor> state_dict() const;
  /// Copies them in. A refusal lists all that do not fit, and changes nothing.
  void load_state_dict(std::span<const io::NamedTensor> tensors) const;
  /// Goes on with the rule, the settings and the rate of `other`, and with its own state.
  void adopt_settings(const Optimizer& other) const;

  Impl& impl() const { return *impl_; }

 protected:
  explicit Optimizer(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}

 private:
  std::shared_ptr<Impl> impl_;
};

/// Optimisers that act as one, each with its own settings. Their parameters count one after
/// another.
class RICCI_API Groups {
 public:
  explicit Groups(std::vector<Optimizer> optimizers);

  void step(const Tensors& gradients) const;
  Tensor minimize(const std::function<Tensor()>& loss) const;
  const nn::Parameters& parameters() const { return parameters_; }
  const std::vector<Optimizer>& optimizers() const { return optimizers_; }
  std::vector<io::NamedTensor> state_dict() const;
  void load_state_dict(std::span<const io::NamedTensor> tensors) const;

 private:
  std::vector<Optimizer> optimizers_;
  nn::Parameters parameters_;
};

struct SgdOptions {
  Schedule lr = 1e-3;
  double momentum = 0;
  double dampening = 0;
  double weight_decay = 0;
  bool nesterov = false;
};

struct RICCI_API SGD : Optimizer {
  explicit SGD(nn::Parameters parameters, const SgdOptions& options = {});
};

struct AdamOptions {
  Schedule lr = 1e-3;
  std::pair<double, double> betas = {0.9, 0.999};
  double eps = 1e-8;
  /// Adds to the gradient.
  double weight_decay = 0;
};

struct RICCI_API Adam : Optimizer {
  explicit Adam(nn::Parameters parameters, const AdamOptions& options = {});
};

struct AdamWOptions {
  Schedule lr = 1e-3;
  std::pair<double, double> betas = {0.9, 0.999};
  double eps = 1e-8;
  /// Shrinks the parameter itself.
  double weight_decay = 1e-2;
};

struct RICCI_API AdamW : Optimizer {
  explicit AdamW(nn::Parameters parameters, const AdamWOptions& options = {});
};

/// Scales the gradients in place, so that their joint Euclidean norm is `max_norm` at most. Gives
/// the norm from before, which stays on their device.
RICCI_API Tensor clip_grad_norm_(const Tensors& gradients, double max_norm);

/// Holds each element between `-clip_value` and `clip_value`, in place.
RICCI_API void clip_grad_value_(const Tensors& gradients, double clip_value);

}  // namespace ricci::optim
