// `jit`: finds the trace that stands for a call, or makes one.
#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <utility>

#include "api/formula/call.hpp"
#include "api/grad/tape.hpp"
#include "api/jit/compiled.hpp"
#include "api/jit/deferral.hpp"
#include "api/jit/recorder.hpp"
#include "api/jit/thrift.hpp"
#include "api/vmap/hidden_axes.hpp"
#include "core/check.hpp"
#include "ricci/transforms.hpp"
#include "runtime/execute/bounded_cache.hpp"
#include "runtime/execute/building.hpp"
#include "runtime/execute/planning.hpp"

namespace ricci {
namespace {

using capture::Bindings;
using capture::Compiled;
using capture::Recorder;

/// How many sets of arguments a function keeps programs for, and how many states of its modules.
constexpr std::size_t kCachedCalls = 64;
constexpr std::size_t kCachedStates = 8;

struct Trace {
  Compiled compiled;
  std::shared_ptr<const void> note;
  /// The arguments that end as gradients which nothing has reached, though they may be written.
  std::vector<int> absent;

  Programs::Values run(Bindings bindings, std::span<const Operand> inputs) const {
    Programs::Values values = {compiled.run(std::move(bindings)), note};
    for (const int number : absent) tape::mark_absent(std::get<Tensor>(inputs[number]));
    return values;
  }
};

/// Those of one set of arguments, the latest first. The list is replaced and never changed.
class Traces {
 public:
  using List = std::vector<std::shared_ptr<const Trace>>;

  std::shared_ptr<const List> list() const {
    const std::scoped_lock lock(runtime::cache_mutex());
    return list_;
  }

  void add(std::shared_ptr<const Trace> trace) const {
    List longer = *list();
    longer.insert(longer.begin(), std::move(trace));
    longer.resize(std::min(longer.size(), kCachedStates));
    auto next = std::make_shared<const List>(std::move(longer));
    const std::scoped_lock lock(runtime::cache_mutex());
    list_.swap(next);
  }

  /// The calls that have found no trace.
  mutable std::atomic<int> misses = 0;

 private:
  mutable std::shared_ptr<const List> list_ = std::make_shared<const List>();
};

std::string key_of(std::span<const Operand> inputs) {
  std::string key(1, runtime::allows_tf32() ? 't' : 'f');
  const Alias none;
  for (const Operand& input : inputs) {
    const auto* tensor = std::get_if<Tensor>(&input);
    key += static_cast<char>(input.index());
    if (tensor == nullptr) continue;
    const Argument argument = {"", *tensor};
    append_key(key, {&argument, 1}, {&none, 1});
    const backend::Device* device = tensor->impl().storage->device().get();
    key.append(reinterpret_cast<const char*>(&device), sizeof(void*));
    key += tape::is_absent(*tensor) ? 'a' : 'p';
  }
  return key;
}

bool is_within_transform(std::span<const Operand> inputs) {
  const auto is_followed = [](const Operand& input) {
    const auto* tensor = std::get_if<Tensor>(&input);
    return tensor != nullptr && (is_traced(*tensor) || !hidden::axes_of(*tensor).empty());
  };
  return capture::is_any_transform_open() || std::ranges::any_of(inputs, is_followed);
}

struct Traced {
  capture::Recording recording;
  Bindings bindings;
  std::shared_ptr<const void> note = nullptr;
  /// What the function threw, after the steps that it has recorded.
  std::exception_ptr failure = nullptr;
  std::vector<int> absent = {};
};

Traced trace(const Programs::Body& body, std::span<const Operand> inputs) {
  Recorder recorder;
  Traced traced;
  Programs::Values outputs;
  try {
    const Recorder::Pause tracing(&recorder);
    Tensors stand_ins;
    for (const Operand& input : inputs) stand_ins.push_back(recorder.add_argument(input));
    outputs = body(stand_ins);
    for (int n = 0; n < std::ssize(stand_ins); ++n) {
      if (tape::is_absent(stand_ins[n])) traced.absent.push_back(n);
    }
  } catch (...) {
    if (recorder.has_refused) throw;
    traced.failure = std::current_exception();
  }
  traced.recording = std::move(recorder).finish(outputs.operands);
  traced.note = std::move(outputs.note);
  std::optional<Bindings> bindings = bind_inputs(traced.recording, inputs);
  if (!bindings) fail("jit: a module was changed from outside while the function was traced");
  traced.bindings = *std::move(bindings);
  return traced;
}

Programs::Body body_of(const Function& function) {
  return [&function](const Tensors& inputs) {
    const Tensors outputs = function(inputs);
    return Programs::Values{{outputs.begin(), outputs.end()}};
  };
}

std::vector<Operand> operands_of(const Tensors& tensors) {
  return {tensors.begin(), tensors.end()};
}

}  // namespace

struct Programs::Impl {
  runtime::BoundedCache<Traces> traces{kCachedCalls};
  capture::Thrift thrift;
};

Programs::Programs() : impl_(std::make_shared<Impl>()) {}

std::optional<Programs::Values> Programs::call(const Body& body,
                                               std::span<const Operand> inputs) const {
  if (is_within_transform(inputs)) return {};
  const auto traces = impl_->traces.get(key_of(inputs), [] { return std::make_shared<Traces>(); });
  const std::shared_ptr<const Traces::List> known = traces->list();
  for (const std::shared_ptr<const Trace>& each : *known) {
    if (std::optional<Bindings> bindings = each->compiled.bind(inputs))
      return each->run(*std::move(bindings), inputs);
  }
  if (impl_->thrift.prefers_eager(inputs, traces->misses++)) return {};
  Traced traced = trace(body, inputs);
  if (traced.failure) {
    // Eager code would have made its writes before it failed.
    if (std::ranges::any_of(traced.recording.slots,
                            [](auto& slot) { return slot.is_input() && slot.is_written; })) {
      Compiled(std::move(traced.recording), traced.bindings).run(traced.bindings);
    }
    std::rethrow_exception(traced.failure);
  }
  impl_->thrift.note_trace(traced.recording, inputs);
  const auto made =
      std::make_shared<const Trace>(Trace{Compiled(std::move(traced.recording), traced.bindings),
                                          std::move(traced.note), std::move(traced.absent)});
  traces->add(made);
  return made->run(std::move(traced.bindings), inputs);
}

std::string Programs::explain(const Body& body, std::span<const Operand> inputs,
                              bool passes) const {
  if (is_within_transform(inputs)) fail("explain: call it outside grad, vmap and jit");
  Traced traced = trace(body, inputs);
  if (traced.failure) std::rethrow_exception(traced.failure);
  const std::vector<capture::Stage> stages =
      link_stages(traced.recording, find_groups(traced.recording, traced.bindings));
  std::string text;
  for (const capture::Stage& stage : stages) {
    if (!stage.device) continue;
    text += stage.rounds > 1
                ? fmt::format("a loop of {} steps on {}\n", stage.rounds, stage.device->name())
                : fmt::format("a program on {}\n", stage.device->name());
    text += passes ? plan::describe_passes(stage.program, runtime::target_of(*stage.device))
                   : runtime::describe_plan(stage.program, *stage.device);
  }
  return text.empty() ? "no kernel\n" : text;
}

Tensors Jitted::operator()(const Tensors& inputs) const {
  std::optional<Programs::Values> values = programs_.call(body_of(function_), operands_of(inputs));
  Tensors outputs;
  if (!values) {
    call_untraced([&] { outputs = function_(inputs); });
    return outputs;
  }
  for (Operand& each : values->operands) outputs.push_back(std::get<Tensor>(std::move(each)));
  return outputs;
}

std::string Jitted::explain(const Tensors& inputs) const {
  return programs_.explain(body_of(function_), operands_of(inputs), false);
}

std::string Jitted::explain_passes(const Tensors& inputs) const {
  return programs_.explain(body_of(function_), operands_of(inputs), true);
}

}  // namespace ricci
