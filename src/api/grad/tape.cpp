#include "api/grad/tape.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <ranges>
#include <utility>

#include "api/grad/trace.hpp"
#include "api/jit/recorder.hpp"
#include "api/op_formula.hpp"
#include "api/transfer.hpp"
#include "core/check.hpp"
#include "core/fork_safe_mutex.hpp"

namespace ricci::tape {
namespace {

std::atomic<int> recording = 0;
std::atomic<std::uint64_t> levels = 0;
std::atomic<int> recording_writers = 0;

struct Registry {
  ForkSafeMutex mutex;
  std::vector<std::shared_ptr<Tape>> tapes;
};

Registry& registry() {
  static constinit Lazy<Registry> instance;
  return instance.get([] { return Registry(); });
}

void add_into(const Tensor& whole, const Selection& selection, const Tensor& part) {
  static constinit OpFormula update("grad", "sum[...] += part[...]");
  update({{"sum", selection.take(whole)}, {"part", part}});
}

struct Piece {
  Selection place;
  Tensor values;
};

/// Zeros, with each piece added in its place.
Tensor assemble(std::vector<Piece> pieces) {
  Tensor whole = zeros_as(pieces[0].values, pieces[0].place.shape);
  Tensors parts;
  auto places = std::make_shared<std::vector<Selection>>();
  for (auto& [place, values] : pieces) {
    add_into(whole, place, detached(values));
    parts.push_back(std::move(values));
    places->push_back(std::move(place));
  }
  record(parts, whole,
         {"a cotangent", [places](const Tensor& g, int n) { return (*places)[n].take(g); }});
  return whole;
}

/// The cotangents that a backward pass has gathered so far, by variable. Those of 16 bits are added
/// in F32.
class Sums {
 public:
  explicit Sums(int variables) : values_(variables), types_(variables), is_own_(variables) {}

  bool has(int variable) const { return values_[variable] || traced_pieces_.contains(variable); }

  std::optional<Tensor> take(int variable) {
    if (auto waiting = traced_pieces_.extract(variable))
      add(variable, assemble(std::move(waiting.mapped())));
    const std::optional<Tensor> value = std::exchange(values_[variable], {});
    return value ? std::optional(value->astype(types_[variable])) : std::nullopt;
  }

  void add(int variable, Tensor part) {
    static constinit OpFormula sum("grad", "sum[...] := a[...] + b[...]");
    static constinit OpFormula wide_sum("grad", "sum[...] := f32(a[...]) + b[...]");
    std::optional<Tensor>& value = values_[variable];
    types_[variable] = part.dtype();
    is_own_[variable] = value.has_value();
    value =
        value ? (is_narrow(part) ? wide_sum : sum)({{"a", *value}, {"b", part}}) : std::move(part);
  }

  void add(int variable, const Selection& selection, const Tensor& part) {
    std::optional<Tensor>& value = values_[variable];
    if (is_traced(part) || (value && is_traced(*value))) {
      return traced_pieces_[variable].push_back({selection, part});
    }
    types_[variable] = part.dtype();
    if (value && is_narrow(*value)) {
      value = value->astype(DType::F32);
    } else if (!value || !is_own_[variable]) {
      value = value ? value->copy() : zeros_as(part, selection.shape);
    }
    is_own_[variable] = true;
    add_into(*value, selection, part);
  }

  void pull_through_replacement(const Node& node) {
    const auto [part, rest] = std::pair(node.inputs[0], node.inputs[1]);
    const bool was_own = is_own_[node.outputs[0]];
    Tensor whole = take(node.outputs[0]).value();
    if (part >= 0) add(part, node.replaced->take(whole).copy());
    if (rest < 0) return;
    if (!was_own || is_traced(whole)) whole = whole.copy();
    node.replaced->take(whole).fill(false);
    add(rest, std::move(whole));
    is_own_[rest] = true;
  }

 private:
  static bool is_narrow(const Tensor& tensor) { return size_of(tensor.dtype()) < 4; }

  Cotangents values_;
  std::vector<DType> types_;
  /// Whether nobody else can see the tensor.
  std::vector<bool> is_own_;
  /// Those that another tape follows wait, to be put together in one step.
  std::map<int, std::vector<Piece>> traced_pieces_;
};

bool is_reached(const Node& node, const Sums& sums) {
  return std::ranges::any_of(node.outputs, [&](int output) { return sums.has(output); }) ||
         std::ranges::any_of(node.inside, [&](const Node& each) { return is_reached(each, sums); });
}

void pull_through(const Node& node, Sums& sums) {
  if (!is_reached(node, sums)) return;
  if (node.replaced) return sums.pull_through_replacement(node);
  Cotangents given;
  for (const int output : node.outputs) given.push_back(sums.take(output));
  if (node.selection) return sums.add(node.inputs[0], *node.selection, *given[0]);
  const auto pull_inside = [&](const std::vector<std::pair<int, Tensor>>& seeds,
                               const std::vector<int>& wanted) {
    for (const auto& [variable, cotangent] : seeds) sums.add(variable, cotangent);
    for (const Node& each : node.inside | std::views::reverse) pull_through(each, sums);
    Cotangents found;
    for (const int variable : wanted) found.push_back(sums.take(variable));
    return found;
  };
  Cotangents parts = node.pull_around ? node.pull_around(given, pull_inside) : node.pull(given);
  given.clear();
  for (std::size_t n = 0; n < parts.size(); ++n) {
    if (parts[n]) sums.add(node.inputs[n], *std::exchange(parts[n], {}));
  }
}

}  // namespace

bool any_records() { return recording.load(std::memory_order_relaxed) > 0; }

std::vector<std::shared_ptr<Tape>> Tape::of_this_thread() {
  std::vector<std::shared_ptr<Tape>> own;
  if (!any_records()) return own;
  Registry& all = registry();
  const std::scoped_lock lock(all.mutex);
  std::ranges::copy_if(all.tapes, std::back_inserter(own), [](const auto& tape) {
    return tape->thread_ == std::this_thread::get_id();
  });
  return own;
}

std::shared_ptr<Tape> Tape::start() {
  auto tape = std::make_shared<Tape>();
  tape->level_ = ++levels;
  tape->thread_ = std::this_thread::get_id();
  Registry& all = registry();
  const std::scoped_lock lock(all.mutex);
  all.tapes.push_back(tape);
  ++recording;
  return tape;
}

void Tape::stop() {
  if (!records_.exchange(false)) return;
  --recording;
  {
    Registry& all = registry();
    const std::scoped_lock lock(all.mutex);
    std::erase_if(all.tapes, [&](const auto& tape) { return tape.get() == this; });
  }
  // Letting go of borrowed memory calls its owner, so that waits until the lock is free.
  std::vector<std::shared_ptr<runtime::Storage>> borrows;
  const std::scoped_lock lock(mutex_);
  if (!written_.empty()) --recording_writers;
  written_.clear();
  borrows.swap(written_borrows_);
}

void Tape::add(Node node) {
  const std::scoped_lock lock(mutex_);
  if (records_) nodes_.push_back(std::move(node));
}

std::size_t Tape::size() const {
  const std::scoped_lock lock(mutex_);
  return nodes_.size();
}

std::vector<Node> Tape::take_nodes(std::size_t first) {
  const std::scoped_lock lock(mutex_);
  const auto start = nodes_.begin() + static_cast<std::ptrdiff_t>(first);
  std::vector<Node> taken(std::make_move_iterator(start), std::make_move_iterator(nodes_.end()));
  nodes_.resize(first);
  return taken;
}

void Tape::note_write(const std::shared_ptr<runtime::Storage>& storage) {
  const std::scoped_lock lock(mutex_);
  if (!records_) return;
  if (written_.empty()) ++recording_writers;
  written_[storage.get()] = storage;
  if (storage->is_borrowed()) written_borrows_.push_back(storage);
}

bool Tape::has_written(const runtime::Storage& storage) const {
  const std::scoped_lock lock(mutex_);
  const auto known = written_.find(&storage);
  if (known != written_.end() && !known->second.expired()) return true;
  return storage.is_borrowed() && std::ranges::any_of(written_borrows_, [&](const auto& other) {
           return other->shares_memory(storage);
         });
}

std::vector<std::shared_ptr<Tape>> Tape::writers() {
  if (recording_writers == 0) return {};
  Registry& all = registry();
  const std::scoped_lock lock(all.mutex);
  return all.tapes;
}

Cotangents Tape::pull(const std::vector<std::pair<int, Tensor>>& seeds, int inputs, Reuse reuse) {
  Sums sums(variables_);
  for (const auto& [variable, cotangent] : seeds) sums.add(variable, cotangent);
  for (std::size_t n = nodes_.size(); n-- > 0;) {
    pull_through(nodes_[n], sums);
    if (reuse == Reuse::No) nodes_.pop_back();
  }
  Cotangents results;
  for (int variable = 0; variable < inputs; ++variable) results.push_back(sums.take(variable));
  return results;
}

bool is_absent(const Tensor& gradient) {
  const Tensor::Impl& impl = gradient.impl();
  if (!impl.absent_at || impl.absent_at != impl.storage->version()) return false;
  static constinit OpFormula is_zero("grad", "(&) zero := x[...] == 0");
  if (capture::is_tracing()) capture::Recorder::current()->note_absent(gradient);
  return !impl.storage->was_exposed() || capture::is_tracing() ||
         read_verdict(is_zero({{"x", gradient}}));
}

Tensor zeros_as(const Tensor& model, const Shape& shape) {
  Tensor zeros = empty(shape, model.dtype(), model.device());
  zeros.fill(false);
  return zeros;
}

}  // namespace ricci::tape
