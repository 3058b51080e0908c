// Modules: named parameters, buffers and modules inside one another.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ricci/export.hpp"
#include "ricci/grad.hpp"
#include "ricci/io.hpp"
#include "ricci/tensor.hpp"

namespace ricci::nn {

/// The place of a module's tensor. Its copies share that place, and so see the tensor that `to`,
/// loading or `value_and_grad` puts there.
class RICCI_API Parameter {
 public:
  explicit Parameter(Tensor value) : place_(std::make_shared<Tensor>(std::move(value))) {}

  const Tensor& value() const;
  void replace(Tensor value) const;
  /// The same for all copies.
  const void* identity() const { return place_.get(); }

  /// Whether they are one place.
  bool operator==(const Parameter&) const = default;

 private:
  std::shared_ptr<Tensor> place_;
};

using Parameters = std::vector<Parameter>;

struct NamedParameter {
  std::string name;
  Parameter parameter;
};

struct LoadOptions {
  /// Otherwise tensors may be missing or extra, though still not misshapen.
  bool strict = true;
};

struct LoadResult {
  std::vector<std::string> missing_keys;
  std::vector<std::string> unexpected_keys;
};

/// A handle: copies share all that it holds. Only one thread at a time may train or change it.
class RICCI_API Module {
 public:
  struct Impl;

  Module();

  // A name has no dot. A member takes the place of any other of its name.

  Parameter add_parameter(std::string_view name, const Parameter& parameter) const;
  Parameter add_parameter(std::string_view name, Tensor value) const {
    return add_parameter(name, Parameter(std::move(value)));
  }
  /// A tensor that is moved and saved, but not trained.
  Parameter add_buffer(std::string_view name, Tensor value) const;
  template <std::derived_from<Module> Child>
  Child add_module(std::string_view name, Child child) const {
    add_child(name, child);
    return child;
  }
  /// Gives whether there was such a member.
  bool remove(std::string_view name) const;

  /// A parameter or buffer, by a name such as "layers.0.weight".
  std::optional<Parameter> find(std::string_view name) const;
  /// The tensor of one that must exist.
  Tensor tensor(std::string_view name) const;
  std::optional<Module> child(std::string_view name) const;

  /// Its own and then its children's, in the order of their adding. A shared one comes once.
  std::vector<NamedParameter> named_parameters() const;
  Parameters parameters() const;
  std::vector<NamedParameter> named_buffers() const;

  /// The parameters and buffers themselves, not copies, under every name that they have.
  std::vector<io::NamedTensor> state_dict() const;
  /// Copies them, in the type and onto the device of those that they replace. Refuses with a list
  /// of all that do not fit, and then changes nothing.
  LoadResult load_state_dict(std::span<const io::NamedTensor> tensors,
                             const LoadOptions& options = {}) const;

  void to(const Device& device) const;
  /// Converts the floats.
  void to(DType dtype) const;

  /// A new module is training.
  bool training() const;
  void train(bool mode = true) const;
  void eval() const { train(false); }

  /// A new random key at each call, as for dropout. Checkpoints keep the place in this sequence.
  Tensor next_key() const;
  /// The seed of that sequence, and the place in it.
  Parameter key_sequence() const;

  /// Has a function that `jit` is tracing be traced again once the module's members change. The
  /// functions above do so themselves.
  void watch() const;

  Impl& impl() const { return *impl_; }

 private:
  void add_child(std::string_view name, const Module& child) const;

  std::shared_ptr<Impl> impl_;
};

/// A module that maps one tensor to another.
class Layer : public Module {
 public:
  /// `self` is the layer.
  using Forward = std::function<Tensor(const Module& self, const Tensor& input)>;

  explicit Layer(Forward forward) : forward_(std::move(forward)) {}

  Tensor operator()(const Tensor& input) const { return forward_(*this, input); }

 private:
  Forward forward_;
};

/// Applies modules and plain functions in turn. A module's name is its position. Only `append`
/// changes what it applies.
class Sequential : public Module {
 public:
  template <typename... Steps>
    requires(sizeof...(Steps) != 1 || !(std::same_as<Steps, Sequential> && ...))
  explicit Sequential(Steps... steps) {
    (append(std::move(steps)), ...);
  }

  template <std::invocable<const Tensor&> Step>
  void append(Step step) const {
    const std::string name = std::to_string(steps_->size());
    if constexpr (std::derived_from<Step, Module>) {
      add_module(name, step);
    } else {
      remove(name);
    }
    steps_->emplace_back(std::move(step));
  }

  Tensor operator()(Tensor x) const {
    watch();
    for (const auto& step : *steps_) x = step(x);
    return x;
  }

 private:
  using Functions = std::vector<std::function<Tensor(const Tensor&)>>;
  std::shared_ptr<Functions> steps_ = std::make_shared<Functions>();
};

/// Runs `call` while the module has these tensors in the places of their names. So `grad` and
/// `vmap` can take a module's weights as arguments.
RICCI_API void functional_call(const Module& module, std::span<const io::NamedTensor> tensors,
                               const std::function<void()>& call);

/// The modules that `make` makes take nothing from the process's sequence of keys. That suits a
/// copy, whose weights and keys are replaced at once.
RICCI_API void without_drawing(const std::function<void()>& make);

/// Calls `loss`, which reads the parameters through their modules, and gives a gradient for each.
RICCI_API ValueAndGrad value_and_grad(const Parameters& parameters,
                                      const std::function<Tensor()>& loss);

}  // namespace ricci::nn
