#include "ricci/nn/module.hpp"

#include <algorithm>
#include <unordered_set>

#include "api/jit/recorder.hpp"
#include "api/transfer.hpp"
#include "core/check.hpp"
#include "nn/modules/loading.hpp"
#include "nn/modules/state.hpp"
#include "ricci/random.hpp"

namespace ricci::nn {
namespace {

using Members = std::vector<NamedParameter>;

void check_name(std::string_view op, std::string_view name) {
  if (name.empty() || name.find('.') != std::string_view::npos) {
    fail("{}: a name must not be empty or hold a dot, but is '{}'", op, name);
  }
}

/// A traced function that makes the change is traced again at its next call, which may not.
void note_change(const Module& module, std::string_view name) {
  module.watch();
  ++module.impl().version;
  if (const std::optional<Module> old = module.child(name))
    for_each_module(*old, [](const std::string&, Module::Impl& state) { ++state.version; });
}

/// One of the same kind keeps its place in the order.
template <typename Member>
void put(const Module& module, std::vector<Member>& members, Member member) {
  note_change(module, member.name);
  const auto known = std::ranges::find(members, member.name, &Member::name);
  if (known != members.end()) {
    *known = std::move(member);
    return;
  }
  module.remove(member.name);
  members.push_back(std::move(member));
}

Members without_repeats(Members members) {
  std::unordered_set<const void*> seen;
  std::erase_if(members, [&](const NamedParameter& each) {
    return !seen.insert(each.parameter.identity()).second;
  });
  return members;
}

Members collect(const Module& module, std::initializer_list<Members Module::Impl::*> kinds) {
  Members members;
  for_each_module(module, [&](const std::string& prefix, const Module::Impl& state) {
    for (const auto kind : kinds) {
      for (const auto& [name, parameter] : state.*kind)
        members.push_back({prefix + name, parameter});
    }
  });
  return members;
}

/// All new tensors exist before the first old one goes, so a failure changes nothing.
void convert_all(const Module& module, const std::function<Tensor(const Tensor&)>& convert) {
  const Members members = without_repeats(saved_members(module));
  Tensors converted;
  for (const NamedParameter& member : members)
    converted.push_back(convert(member.parameter.value()));
  for (std::size_t n = 0; n < members.size(); ++n) members[n].parameter.replace(converted[n]);
}

Tensors values_in(const Parameters& places) {
  Tensors values;
  for (const Parameter& place : places) values.push_back(place.value());
  return values;
}

/// Puts other tensors into some places for as long as it lasts.
class Substitution {
 public:
  Substitution(const Parameters& places, const Tensors& values)
      : places_(places), old_(values_in(places)) {
    put(values);
  }
  ~Substitution() { put(old_); }
  Substitution(const Substitution&) = delete;
  Substitution& operator=(const Substitution&) = delete;

 private:
  void put(const Tensors& values) const {
    for (std::size_t n = 0; n < places_.size(); ++n) places_[n].replace(values[n]);
  }

  const Parameters& places_;
  Tensors old_;
};

}  // namespace

void for_each_module(const Module& module,
                     const std::function<void(const std::string&, Module::Impl&)>& visit,
                     const std::string& prefix) {
  module.watch();
  visit(prefix, module.impl());
  for (const auto& [name, child] : module.impl().children) {
    for_each_module(child, visit, prefix + name + '.');
  }
}

Members saved_members(const Module& module) {
  return collect(module, {&Module::Impl::parameters, &Module::Impl::buffers});
}

void require_distinct(std::string_view op, const Parameters& parameters) {
  std::unordered_set<const void*> seen;
  for (const Parameter& parameter : parameters) {
    if (seen.insert(parameter.identity()).second) continue;
    fail("{}: parameter {} is in the list twice", op, seen.size());
  }
}

const Tensor& Parameter::value() const {
  capture::Recorder* const recorder = capture::Recorder::current();
  return recorder != nullptr ? recorder->read(place_) : *place_;
}

void Parameter::replace(Tensor value) const {
  if (capture::Recorder* recorder = capture::Recorder::current())
    return recorder->write(place_, std::move(value));
  *place_ = std::move(value);
}

Tensor keys_at(std::int64_t seed, std::int64_t position) {
  const capture::Recorder::Pause at_once;
  return from_vector<std::int64_t>({seed, position});
}

Module::Module()
    : impl_(new Impl{.parameters = {},
                     .buffers = {},
                     .children = {},
                     .keys = Parameter(keys_at(new_module_seed(), 0))}) {}

Parameter Module::add_parameter(std::string_view name, const Parameter& parameter) const {
  check_name("add_parameter", name);
  if (!is_float(parameter.value().dtype())) {
    fail("add_parameter: {} is {}, and only floats can be trained\n  add it as a buffer", name,
         to_string(parameter.value().dtype()));
  }
  put(*this, impl_->parameters, {std::string(name), parameter});
  return parameter;
}

Parameter Module::add_buffer(std::string_view name, Tensor value) const {
  check_name("add_buffer", name);
  const auto known = std::ranges::find(impl_->buffers, name, &NamedParameter::name);
  if (capture::is_tracing() && known != impl_->buffers.end()) {
    known->parameter.replace(std::move(value));
    return known->parameter;
  }
  Parameter buffer(std::move(value));
  put(*this, impl_->buffers, {std::string(name), buffer});
  return buffer;
}

void Module::add_child(std::string_view name, const Module& child) const {
  check_name("add_module", name);
  for_each_module(child, [&](const std::string&, const Impl& inner) {
    if (&inner == impl_.get()) fail("add_module: with {}, the module would hold itself", name);
  });
  put(*this, impl_->children, {std::string(name), child});
}

bool Module::remove(std::string_view name) const {
  // A binding tells of its own attributes in this way, which a traced function may set freely.
  if (!capture::is_tracing() || child(name) || find(name)) note_change(*this, name);
  const auto is_named = [&](const auto& member) { return member.name == name; };
  return std::erase_if(impl_->parameters, is_named) + std::erase_if(impl_->buffers, is_named) +
             std::erase_if(impl_->children, is_named) >
         0;
}

void Module::watch() const {
  capture::Recorder* const recorder = capture::Recorder::current();
  if (recorder == nullptr) return;
  recorder->guard(&impl_->version,
                  [impl = impl_, version = impl_->version] { return impl->version == version; });
}

std::optional<Module> Module::child(std::string_view name) const {
  watch();
  const auto found = std::ranges::find(impl_->children, name, &Impl::Child::name);
  return found != impl_->children.end() ? std::optional(found->module) : std::nullopt;
}

std::optional<Parameter> Module::find(std::string_view name) const {
  watch();
  if (const std::size_t dot = name.find('.'); dot != std::string_view::npos) {
    const std::optional<Module> inner = child(name.substr(0, dot));
    return inner ? inner->find(name.substr(dot + 1)) : std::nullopt;
  }
  for (const Members* members : {&impl_->parameters, &impl_->buffers}) {
    const auto found = std::ranges::find(*members, name, &NamedParameter::name);
    if (found != members->end()) return found->parameter;
  }
  return std::nullopt;
}

Tensor Module::tensor(std::string_view name) const {
  if (const std::optional<Parameter> found = find(name)) return found->value();
  fail("the module has no parameter or buffer '{}'", name);
}

Members Module::named_parameters() const {
  return without_repeats(collect(*this, {&Impl::parameters}));
}

Members Module::named_buffers() const { return without_repeats(collect(*this, {&Impl::buffers})); }

Parameters Module::parameters() const {
  Parameters all;
  for (const NamedParameter& each : named_parameters()) all.push_back(each.parameter);
  return all;
}

std::vector<io::NamedTensor> Module::state_dict() const { return values_of(saved_members(*this)); }

LoadResult Module::load_state_dict(std::span<const io::NamedTensor> tensors,
                                   const LoadOptions& options) const {
  Members places = saved_members(*this);
  // Many published weights lack this count, on which no result depends.
  std::erase_if(places, [&](const NamedParameter& place) {
    return ('.' + place.name).ends_with(".num_batches_tracked") &&
           std::ranges::count(tensors, place.name, &io::NamedTensor::name) == 0;
  });
  return load_into("load_state_dict", places, tensors, options);
}

void Module::to(const Device& device) const {
  convert_all(*this, [&](const Tensor& tensor) { return tensor.to(device); });
}

void Module::to(DType dtype) const {
  if (!is_float(dtype)) fail("to: a module's type must be a float, but is {}", to_string(dtype));
  convert_all(*this, [&](const Tensor& tensor) {
    return is_float(tensor.dtype()) ? tensor.astype(dtype) : tensor;
  });
}

bool Module::training() const {
  if (capture::Recorder* recorder = capture::Recorder::current()) {
    recorder->guard(&impl_->is_training, [impl = impl_, mode = impl_->is_training] {
      return impl->is_training == mode;
    });
  }
  return impl_->is_training;
}

void Module::train(bool mode) const {
  if (capture::Recorder* recorder = capture::Recorder::current()) {
    // Whatever the mode was before, the function has now set it.
    for_each_module(*this, [&](const std::string&, Impl& state) {
      recorder->guard(&state.is_training, [] { return true; });
    });
    const auto again = [self = *this, mode](std::span<const Operand>) {
      self.train(mode);
      return std::vector<Operand>();
    };
    recorder->add({.run = again}, {}, {});
  }
  for_each_module(*this, [&](const std::string&, Impl& state) { state.is_training = mode; });
}

Tensor Module::next_key() const {
  const auto advance = [impl = impl_](std::int64_t steps) {
    const auto* sequence = reinterpret_cast<const std::int64_t*>(host_address(impl->keys.value()));
    const auto [seed, position] = std::pair(sequence[0], sequence[1]);
    impl->keys.replace(keys_at(seed, position + steps));
    return random::fold_in(random::fold_in(random::key(seed), std::int64_t{impl->rank}), position);
  };
  capture::Recorder* const recorder = capture::Recorder::current();
  if (recorder == nullptr) return advance(1);
  const capture::Action draw = {
      .run = [=](std::span<const Operand>) { return std::vector<Operand>{advance(1)}; },
      .undo = [=] { advance(-1); }};
  return recorder->add(draw, {}, {{.dtype = DType::I64}}).front();
}

Parameter Module::key_sequence() const { return impl_->keys; }

void functional_call(const Module& module, std::span<const io::NamedTensor> tensors,
                     const std::function<void()>& call) {
  Parameters places;
  Tensors values;
  for (const auto& [name, tensor] : tensors) {
    const std::optional<Parameter> place = module.find(name);
    if (!place) fail("functional_call: the module has no parameter or buffer '{}'", name);
    const auto twin = std::ranges::find(places, *place);
    if (twin != places.end() && &values[twin - places.begin()].impl() != &tensor.impl()) {
      fail("functional_call: {} is tied to another that is given too\n  pass one of them", name);
    }
    places.push_back(*place);
    values.push_back(tensor);
  }
  const Substitution substitution(places, values);
  call();
}

ValueAndGrad value_and_grad(const Parameters& parameters, const std::function<Tensor()>& loss) {
  require_distinct("value_and_grad", parameters);
  return ricci::value_and_grad([&](const Tensors& traced) {
    const Substitution substitution(parameters, traced);
    return loss();
  })(values_in(parameters));
}

}  // namespace ricci::nn
