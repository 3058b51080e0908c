#include "api/grad/saved.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>

#include "api/grad/recomputation.hpp"
#include "api/grad/trace.hpp"
#include "api/jit/recorder.hpp"
#include "api/transfer.hpp"
#include "core/check.hpp"
#include "core/fork_safe_mutex.hpp"
#include "core/interrupt.hpp"
#include "core/lazy.hpp"

namespace ricci::tape {

namespace {

using States = std::vector<std::shared_ptr<Saved::State>>;

constexpr std::int64_t kSmallBytes = 256 << 10;

std::atomic<int> lasting_runs = 0;

/// What lasting pullbacks have saved, and not copied.
struct Registry {
  ForkSafeMutex mutex;
  std::multimap<const runtime::Storage*, std::weak_ptr<Saved::State>> states;
  std::size_t size_after_pruning = 0;
};

Registry& registry() {
  static constinit Lazy<Registry> instance;
  return instance.get([] { return Registry(); });
}

/// Null stands for every storage that is exposed.
const runtime::Storage* key_of(const Tensor& tensor) {
  const runtime::Storage& storage = *tensor.impl().storage;
  return storage.is_exposed() ? nullptr : &storage;
}

void enrol(const std::shared_ptr<Saved::State>& state) {
  Registry& all = registry();
  const std::scoped_lock lock(all.mutex);
  if (all.states.size() > 2 * all.size_after_pruning) {
    std::erase_if(all.states, [](const auto& entry) { return entry.second.expired(); });
    all.size_after_pruning = all.states.size();
  }
  all.states.emplace(key_of(state->tensor), state);
}

States withdraw(const runtime::Storage* key) {
  States found;
  Registry& all = registry();
  const std::scoped_lock lock(all.mutex);
  const auto [first, last] = all.states.equal_range(key);
  for (auto each = first; each != last; ++each) {
    if (auto state = each->second.lock()) found.push_back(std::move(state));
  }
  all.states.erase(first, last);
  return found;
}

std::int64_t elements_to_copy(const Layout& layout) {
  const Span span = span_of(layout);
  return std::min(span.end - span.begin, layout.size());
}

/// A view without gaps keeps its strides, so that a broadcast stays small.
Tensor copy_of(const Tensor& tensor, bool keeps_strides) {
  const Tensor::Impl& impl = tensor.impl();
  const Span span = span_of(impl.layout);
  const bool has_gaps = tensor.size() == 0 || span.end - span.begin > tensor.size();
  if ((has_gaps && !keeps_strides) || !impl.hidden.empty()) return detached(tensor).copy();
  Layout line = dense_layout({span.end - span.begin});
  line.offset = span.begin;
  const Tensor all = detached(make_tensor(impl.storage, impl.dtype, line)).copy();
  Layout layout = impl.layout;
  layout.offset -= span.begin;
  return make_tensor(all.impl().storage, impl.dtype, std::move(layout));
}

/// The same variable of each tape as `original`.
Tensor standing_for(const Tensor& copy, const Tensor& original) {
  Tensor other = detached(copy);
  for (Trace trace : original.impl().traces) {
    trace.version = copy.impl().storage->version();
    other.impl().traces.push_back(std::move(trace));
  }
  return other;
}

/// A hash of a few elements, spread over exposed memory of the host. It tells a buffer that has
/// been filled again.
std::uint64_t sample_of(const Tensor& tensor) {
  constexpr int kSamples = 32;
  if (!tensor.device().has_host_memory() || tensor.size() == 0) return 0;
  if (!tensor.impl().hidden.empty() || capture::is_tracing_for_jit()) return 0;
  const capture::Recorder::Pause at_once;
  const int size = size_of(tensor.dtype());
  const std::byte* first = host_address(tensor);
  std::uint64_t hash = 0;
  for (int n = 0; n <= kSamples; ++n) {
    std::int64_t rest = n == kSamples ? tensor.size() - 1 : (tensor.size() - 1) / kSamples * n;
    std::int64_t offset = 0;
    for (int axis = tensor.ndim(); axis-- > 0; rest /= tensor.size(axis))
      offset += rest % tensor.size(axis) * tensor.strides()[axis];
    std::uint64_t bits = 0;
    std::memcpy(&bits, first + offset * size, size);
    hash = (hash ^ bits) * 0x100000001b3;
  }
  return hash | 1;
}

bool has_changed(const Saved::State& state) {
  return state.tensor.impl().storage->version() != state.version ||
         (state.sample != 0 && !capture::is_tracing_for_jit() &&
          state.sample != sample_of(state.tensor));
}

/// Each view is copied once, however many calls have saved it.
void copy_all(const States& states) {
  const Uninterrupted whole;
  std::map<std::tuple<const void*, std::int64_t, Shape, Shape, Shape, DType, bool>, Tensor> copies;
  // Dropping a borrowed tensor calls its owner, which must not happen under a lock.
  Tensors originals;
  for (const auto& state : states) {
    const std::scoped_lock lock(state->mutex);
    const Tensor::Impl& impl = originals.emplace_back(state->tensor).impl();
    if (state->recomputation || has_changed(*state)) continue;
    const auto [copy, is_new] = copies.try_emplace(
        {impl.storage.get(), impl.layout.offset, impl.layout.shape, impl.layout.strides,
         impl.layout.origin, impl.dtype, state->keeps_strides});
    if (is_new || !impl.hidden.empty()) copy->second = copy_of(state->tensor, state->keeps_strides);
    state->tensor = standing_for(copy->second, state->tensor);
    state->version = state->tensor.impl().storage->version();
    state->sample = 0;
  }
}

}  // namespace

Saved::Saved(Tensor tensor, Strides strides) : state_(std::make_shared<State>()) {
  runtime::Storage& storage = *tensor.impl().storage;
  state_->keeps_strides = strides == Strides::Same;
  // Nobody else runs between the kernels of a traced function.
  const bool is_exposed = storage.is_exposed() && !capture::is_tracing_for_jit();
  if (is_exposed &&
      elements_to_copy(tensor.impl().layout) <= kSmallBytes / size_of(tensor.dtype())) {
    state_->tensor = standing_for(copy_of(tensor, state_->keeps_strides), tensor);
    state_->version = state_->tensor.impl().storage->version();
    return;
  }
  state_->version = storage.watch();
  state_->sample = is_exposed ? sample_of(tensor) : 0;
  state_->tensor = std::move(tensor);
  if (lasting_runs > 0 && !capture::is_tracing_for_jit()) enrol(state_);
  if (Recomputation* log = Recomputation::current()) log->note_saved(state_);
}

void Saved::copy_now() const { copy_all({state_}); }

Tensor moved_to(const Tensor& tensor, std::shared_ptr<runtime::Storage> storage) {
  Tensor::Impl impl = tensor.impl();
  impl.storage = std::move(storage);
  impl.settled_at = impl.storage->version();
  for (Trace& trace : impl.traces) trace.version = impl.storage->version();
  return Tensor(std::make_shared<const Tensor::Impl>(std::move(impl)));
}

Tensor Saved::get(const std::function<std::string()>& describe) const {
  if (state_->recomputation) return state_->recomputation->get(*state_);
  const std::scoped_lock lock(state_->mutex);
  if (has_changed(*state_)) {
    fail(
        "{} has been overwritten, but the gradient needs its old values\n"
        "  write to a copy of it instead",
        describe());
  }
  return state_->tensor;
}

Lasting::Lasting() { ++lasting_runs; }
Lasting::~Lasting() { --lasting_runs; }
void Lasting::settle() {
  if (!capture::is_tracing_for_jit()) copy_all(withdraw(nullptr));
}

void expose(const Tensor& tensor) {
  runtime::Storage& storage = *tensor.impl().storage;
  const bool is_first = !storage.is_exposed();
  storage.expose();
  if (is_first) copy_all(withdraw(&storage));
}

}  // namespace ricci::tape
