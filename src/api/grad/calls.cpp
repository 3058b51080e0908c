#include "api/grad/calls.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "api/formula/call.hpp"
#include "api/grad/trace.hpp"
#include "core/check.hpp"

namespace ricci::tape {
namespace {

/// The backward pass of one call, on one tape.
struct Backward {
  std::shared_ptr<const Routine> routine;
  diff::Request request = {};
  std::shared_ptr<const Derivative> derivative = nullptr;
  /// By position among the gradient's arguments.
  std::map<int, Operand> scalars = {};
  std::map<int, Saved> saved = {};

  Cotangents operator()(const Cotangents& given) const {
    diff::Request seeded = request;
    std::vector<Argument> arguments(request.arguments + 2 * request.outputs.size(), {"", false});
    for (int n = 0; n < std::ssize(given); ++n) {
      if (given[n]) arguments[request.arguments + n].value = *given[n];
      if (!given[n] && derivative->gradient().varies[n]) seeded.unseeded.push_back(n);
    }
    const auto chosen = seeded.unseeded.empty() ? derivative : routine->derivative(seeded);
    for (const auto& [position, value] : scalars) arguments[position].value = value;
    for (const int tensor : chosen->needed()) {
      const ir::TensorInfo& info = chosen->gradient().program.tensors[tensor];
      arguments[info.argument].name = info.name;
      if (!saved.contains(info.argument)) continue;
      arguments[info.argument].value = saved.at(info.argument).get([&] {
        return fmt::format("{} in {}", info.name, routine->label().brief);
      });
    }

    const std::shared_ptr<const Routine> gradient = chosen->routine_for(arguments);
    Tensors results = run({gradient, arguments, device_of(arguments, {})});
    Cotangents parts;
    auto result = results.begin();
    for (const bool has_result : chosen->gradient().has_result) {
      parts.push_back(has_result ? std::optional(std::move(*result++)) : std::nullopt);
    }
    return parts;
  }
};

class Recorder {
 public:
  Recorder(const std::shared_ptr<const Routine>& routine, std::span<const Argument> arguments)
      : routine_(routine), program_(routine->program()), arguments_(arguments) {
    for (int tensor = 0; tensor < std::ssize(program_.tensors); ++tensor) {
      const ir::TensorInfo& info = program_.tensors[tensor];
      if (info.argument < 0 || !std::holds_alternative<Tensor>(arguments[info.argument].value))
        continue;
      for (const Variable& variable : variables_of(argument(tensor), info.name)) {
        Entry& entry = entries_.try_emplace(variable.tape, Entry{{routine}}).first->second;
        entry.backward.request.inputs.push_back(tensor);
        entry.inputs.push_back(variable.number);
      }
    }
  }

  bool is_needed() const { return !entries_.empty(); }

  /// Copies the old values of what the call will overwrite, if a gradient needs them.
  void prepare() {
    outputs_ = routine_->written();
    for (const int result : program_.results) {
      if (program_.tensors[result].argument < 0 && std::ranges::count(outputs_, result) == 0) {
        outputs_.push_back(result);
      }
    }
    for (auto& [tape, entry] : entries_) {
      Backward& backward = entry.backward;
      backward.request.outputs = outputs_;
      backward.request.arguments = static_cast<int>(arguments_.size());
      backward.derivative = routine_->derivative(backward.request);
      for (const int tensor : backward.derivative->needed()) {
        const bool changes = tensor < std::ssize(program_.tensors) &&
                             (is_written(tensor) || program_.tensors[tensor].alias_group >= 0);
        if (changes && !old_values_.contains(tensor)) old_values_[tensor] = argument(tensor).copy();
      }
    }
  }

  void finish(const Tensors& results) {
    for (auto& [tape, entry] : entries_) {
      Node node = {std::move(entry.inputs), {}, {}};
      const std::vector<bool>& varies = entry.backward.derivative->gradient().varies;
      for (std::size_t n = 0; n < outputs_.size(); ++n) {
        node.outputs.push_back(tape->new_variable());
        if (varies[n]) attach_output(outputs_[n], results, {tape, node.outputs.back()});
      }
      if (std::ranges::count(varies, true) == 0) continue;
      save(entry.backward, results);
      node.pull = std::move(entry.backward);
      tape->add(std::move(node));
    }
  }

 private:
  struct Entry {
    Backward backward;
    std::vector<int> inputs = {};
  };

  const Tensor& argument(int tensor) const {
    return std::get<Tensor>(arguments_[program_.tensors[tensor].argument].value);
  }

  bool is_written(int tensor) const { return std::ranges::count(routine_->written(), tensor) > 0; }

  void attach_output(int tensor, const Tensors& results, const Variable& variable) const {
    if (is_written(tensor)) {
      attach(argument(tensor), variable);
      return variable.tape->note_write(argument(tensor).impl().storage);
    }
    for (std::size_t n = 0; n < results.size(); ++n) {
      if (program_.results[n] == tensor) attach(results[n], variable);
    }
  }

  void save(Backward& backward, const Tensors& results) const {
    for (const int position : program_.scalars) {
      backward.scalars[position] = arguments_[position].value;
    }
    const ir::Program& gradient = backward.derivative->gradient().program;
    for (const int tensor : backward.derivative->needed()) {
      if (tensor >= std::ssize(program_.tensors)) continue;
      const auto result = std::ranges::find(program_.results, tensor) - program_.results.begin();
      backward.saved.emplace(gradient.tensors[tensor].argument,
                             old_values_.contains(tensor)             ? old_values_.at(tensor)
                             : program_.tensors[tensor].argument >= 0 ? argument(tensor)
                                                                      : results[result]);
    }
  }

  const std::shared_ptr<const Routine>& routine_;
  const ir::Program& program_;
  std::span<const Argument> arguments_;
  std::map<std::shared_ptr<Tape>, Entry> entries_;
  std::vector<int> outputs_;
  std::map<int, Tensor> old_values_;
};

}  // namespace

Tensors record_call(const Call& call) {
  Recorder recorder(call.routine, call.arguments);
  if (recorder.is_needed()) recorder.prepare();
  Tensors results = launch(call);
  for (const int tensor : call.routine->written()) settle(call.tensor(tensor));
  recorder.finish(results);
  return results;
}

}  // namespace ricci::tape
