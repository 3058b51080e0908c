#include "api/jit/deferral.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "api/grad/recomputation.hpp"
#include "api/grad/tape.hpp"
#include "api/jit/compiled.hpp"
#include "api/vmap/hidden_axes.hpp"
#include "core/lazy.hpp"
#include "ricci/transforms.hpp"
#include "runtime/execute/planning.hpp"

namespace ricci {
namespace capture {
namespace {

constexpr std::size_t kCachedRecordings = 64;

struct Kept {
  Compiled compiled;
  /// The key has their addresses, which must not come to mean others.
  std::vector<std::shared_ptr<const Routine>> routines;
};

class Key {
 public:
  Key(const Recording& recording, std::span<const int> groups) {
    put(runtime::allows_tf32().load(), recording.slots.size(), recording.steps.size());
    for (const int group : groups) put(group);
    for (const Slot& slot : recording.slots) {
      put(slot.source, slot.dtype, std::bit_cast<std::intptr_t>(slot.device.get()));
      add(slot.layout);
    }
    for (const Step& step : recording.steps) {
      put(std::bit_cast<std::intptr_t>(std::get<KernelWork>(step.work).routine.get()));
      for (const Value& value : step.arguments) add(value);
      for (const Value& value : step.results) put(value.slot);
    }
    put(recording.loops.size());
    for (const Loop& loop : recording.loops)
      put(loop.first_call, loop.first_closing_call, loop.end_call, loop.is_reversed);
    for (const Value& output : recording.outputs) put(output.slot);
  }

  std::string bytes;

 private:
  template <typename... Words>
  void put(Words... words) {
    (bytes.append(reinterpret_cast<const char*>(&words), sizeof(words)), ...);
  }

  void add(const Layout& layout) {
    put(layout.rank(), layout.offset);
    for (int axis = 0; axis < layout.rank(); ++axis) put(layout.shape[axis], layout.strides[axis]);
  }

  void add(const Value& value) {
    put(value.slot);
    value.slot >= 0 ? add(value.layout)
                    : std::visit([&](auto number) { put(number); }, value.constant);
  }
};

/// An action holds its own state, and a device over another library's queue must end with its
/// tensors.
bool may_keep(const Recording& recording) {
  return std::ranges::all_of(recording.steps, [](const Step& step) {
    const auto* kernels = std::get_if<KernelWork>(&step.work);
    return kernels != nullptr && kernels->device->name().find('@') == std::string::npos;
  });
}

std::shared_ptr<const Kept> compile(Recording recording, const Bindings& bindings) {
  const auto make = [&] {
    std::vector<std::shared_ptr<const Routine>> routines;
    for (const Step& step : recording.steps) {
      if (const auto* kernels = std::get_if<KernelWork>(&step.work))
        routines.push_back(kernels->routine);
    }
    for (Slot& slot : recording.slots) slot.captured.reset();
    return std::make_shared<const Kept>(
        Kept{{std::move(recording), bindings}, std::move(routines)});
  };
  if (!may_keep(recording)) return make();
  using Cache = runtime::BoundedCache<Kept>;
  static constinit Lazy<Cache> cache;
  return cache.get([] { return Cache(kCachedRecordings); })
      .get(Key(recording, find_groups(recording, bindings)).bytes, make);
}

/// Has the backward pass through the tape's nodes from `first` on run as one program too.
void enclose(tape::Tape& tape, std::size_t first) {
  const auto pull = [](const tape::Cotangents&, const tape::PullInside& inside) {
    Deferral deferral;
    inside({}, {});
    deferral.run();
    return tape::Cotangents();
  };
  tape.add({{}, {}, {}, {}, tape.take_nodes(first), pull});
}

}  // namespace

bool is_any_transform_open() {
  return is_tracing() || hidden::Scope::is_any_open() ||
         tape::Recomputation::current() != nullptr || !tape::Tape::of_this_thread().empty();
}

Deferral::Deferral() {
  if (!is_tracing()) pause_.emplace(&own_.emplace(Recorder::Use::Once));
}

void Deferral::run() {
  if (!own_) return;
  pause_.reset();
  const Tensors held = own_->stand_ins_in_use();
  Recording recording = std::move(*own_).finish(std::vector<Operand>(held.begin(), held.end()));
  Bindings bindings = bind_inputs(recording, {}).value_or(Bindings());
  // A tape has seen their versions since, and would take a second count for a write behind its
  // back.
  for (std::size_t n = 0; n < bindings.size(); ++n)
    bindings[n].has_counted_writes = recording.slots[n].source == Slot::Source::Captured;
  const std::vector<Operand> made = compile(std::move(recording), bindings)->compiled.run(bindings);
  for (std::size_t n = 0; n < held.size(); ++n)
    held[n].impl().storage->take_memory(*std::get<Tensor>(made[n]).impl().storage);
}

}  // namespace capture

void call_untraced(const std::function<void()>& calls) {
  if (capture::is_tracing() || !capture::is_any_transform_open()) return calls();
  std::vector<std::pair<std::shared_ptr<tape::Tape>, std::size_t>> starts;
  for (const auto& tape : tape::Tape::of_this_thread()) starts.emplace_back(tape, tape->size());
  capture::Deferral deferral;
  try {
    calls();
  } catch (...) {
    // Eager code would have made its writes before it failed.
    if (!capture::Recorder::current()->has_refused) deferral.run();
    throw;
  }
  deferral.run();
  for (const auto& [tape, first] : starts) capture::enclose(*tape, first);
}

}  // namespace ricci
