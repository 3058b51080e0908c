#include "api/grad/saved.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>

#include "api/grad/recomputation.hpp"
#include "api/grad/trace.hpp"
#include "api/jit/recorder.hpp"
#include "api/op_formula.hpp"
#include "core/check.hpp"
#include "core/fork_safe_mutex.hpp"
#include "core/interrupt.hpp"
#include "core/lazy.hpp"

namespace ricci::tape {

namespace {

using States = std::vector<std::shared_ptr<Saved::State>>;

thread_local int trusting = 0;

using View = std::tuple<const void*, std::int64_t, Shape, Shape, Shape, DType, bool>;

View view_of(const Tensor& tensor, bool keeps_strides) {
  const Tensor::Impl& impl = tensor.impl();
  return {impl.storage->native(), impl.layout.offset, impl.layout.shape, impl.layout.strides,
          impl.layout.origin,     impl.dtype,         keeps_strides};
}

/// States by some key, for as long as others keep them.
template <typename Map>
struct Index {
  Map states;
  std::size_t size_after_pruning = 0;

  void add(typename Map::key_type key, const std::shared_ptr<Saved::State>& state) {
    if (states.size() > 2 * size_after_pruning) {
      std::erase_if(states, [](const auto& entry) { return entry.second.expired(); });
      size_after_pruning = states.size();
    }
    states.emplace(std::move(key), state);
  }
};

struct Registry {
  ForkSafeMutex mutex;
  Index<std::multimap<const runtime::Storage*, std::weak_ptr<Saved::State>>> uncopied;
  /// The latest copy of each large view.
  Index<std::map<View, std::weak_ptr<Saved::State>>> copies;
};

Registry& registry() {
  static constinit Lazy<Registry> instance;
  return instance.get([] { return Registry(); });
}

States withdraw(const runtime::Storage* key) {
  States found;
  Registry& all = registry();
  const std::scoped_lock lock(all.mutex);
  const auto [first, last] = all.uncopied.states.equal_range(key);
  for (auto each = first; each != last; ++each) {
    if (auto state = each->second.lock()) found.push_back(std::move(state));
  }
  all.uncopied.states.erase(first, last);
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

bool has_changed(const Saved::State& state) {
  return state.tensor.impl().storage->version() != state.version;
}

bool has_same_values(const Tensor& a, const Tensor& b) {
  static constinit OpFormula differ(
      "grad", "(|) differs := a[...] != b[...] && !(isnan(a[...]) && isnan(b[...]))");
  const capture::Recorder::Pause at_once;
  return !differ({{"a", detached(a)}, {"b", detached(b)}}).item<bool>();
}

/// A large array that a loop reads again and again is copied only when it has changed.
void keep_copy(const std::shared_ptr<Saved::State>& state, const Tensor& tensor) {
  constexpr std::int64_t kSmallBytes = 256 << 10;
  const bool is_shared =
      elements_to_copy(tensor.impl().layout) > kSmallBytes / size_of(tensor.dtype()) &&
      tensor.impl().hidden.empty();
  Registry& all = registry();
  std::shared_ptr<Saved::State> last;
  if (is_shared) {
    const std::scoped_lock lock(all.mutex);
    if (auto known = all.copies.states.extract(view_of(tensor, state->keeps_strides)))
      last = known.mapped().lock();
  }
  const bool serves =
      last && last->tensor.device() == tensor.device() && has_same_values(last->tensor, tensor);
  state->tensor =
      standing_for(serves ? last->tensor : copy_of(tensor, state->keeps_strides), tensor);
  state->version = state->tensor.impl().storage->version();
  if (!is_shared) return;
  const std::scoped_lock lock(all.mutex);
  all.copies.add(view_of(tensor, state->keeps_strides), state);
}

/// Each view is copied once, however many calls have saved it.
void copy_all(const States& states) {
  const Uninterrupted whole;
  std::map<std::pair<const void*, View>, Tensor> copies;
  // Dropping a borrowed tensor calls its owner, which must not happen under a lock.
  Tensors originals;
  for (const auto& state : states) {
    const std::scoped_lock lock(state->mutex);
    const Tensor::Impl& impl = originals.emplace_back(state->tensor).impl();
    if (state->recomputation || has_changed(*state)) continue;
    const auto [copy, is_new] =
        copies.try_emplace({impl.storage.get(), view_of(state->tensor, state->keeps_strides)});
    if (is_new || !impl.hidden.empty()) copy->second = copy_of(state->tensor, state->keeps_strides);
    state->tensor = standing_for(copy->second, state->tensor);
    state->version = state->tensor.impl().storage->version();
  }
}

}  // namespace

Saved::Saved(Tensor tensor, Strides strides) : state_(std::make_shared<State>()) {
  runtime::Storage& storage = *tensor.impl().storage;
  state_->keeps_strides = strides == Strides::Same;
  // Nobody else runs between the kernels of a traced function.
  const bool fears_others = trusting == 0 && !capture::is_tracing_for_jit();
  if (fears_others && storage.is_exposed()) {
    keep_copy(state_, tensor);
    return;
  }
  state_->version = storage.watch();
  state_->tensor = std::move(tensor);
  if (trusting == 0) {
    const std::scoped_lock lock(registry().mutex);
    registry().uncopied.add(&storage, state_);
  }
  if (Recomputation* log = Recomputation::current()) log->note_saved(state_);
}

void Saved::copy_now() const { copy_all({state_}); }

Tensor moved_to(const Tensor& tensor, std::shared_ptr<runtime::Storage> storage) {
  Tensor::Impl impl = tensor.impl();
  impl.storage = std::move(storage);
  impl.derivation = nullptr;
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

Trusting::Trusting() { ++trusting; }
Trusting::~Trusting() { --trusting; }

void keep_old_values(const Tensor& tensor) { copy_all(withdraw(tensor.impl().storage.get())); }

void expose(const Tensor& tensor) {
  runtime::Storage& storage = *tensor.impl().storage;
  const bool is_first = !storage.is_exposed();
  storage.expose();
  if (is_first) keep_old_values(tensor);
}

}  // namespace ricci::tape
