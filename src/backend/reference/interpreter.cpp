#include "backend/reference/interpreter.hpp"

#include <algorithm>
#include <deque>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "backend/reference/accumulator.hpp"
#include "backend/reference/evaluator.hpp"
#include "backend/reference/functions.hpp"
#include "backend/reference/sort.hpp"
#include "ir/integer.hpp"
#include "ir/rewrite/order.hpp"
#include "ir/rewrite/walk.hpp"

namespace ricci::backend::reference {
namespace {

using ir::Write;

/// A counter that runs from 0 to `extent`.
struct Wheel {
  std::int64_t* position = nullptr;
  std::int64_t extent = 0;
};

/// Calls `visit` at every setting of the wheels. The last one turns fastest.
template <typename Visit>
void for_each_point(std::span<const Wheel> wheels, const Visit& visit) {
  for (const Wheel& wheel : wheels) {
    if (wheel.extent == 0) return;
    *wheel.position = 0;
  }
  for (;;) {
    visit();
    auto wheel = wheels.rbegin();
    while (wheel != wheels.rend() && ++*wheel->position == wheel->extent) *wheel++->position = 0;
    if (wheel == wheels.rend()) return;
  }
}

class Interpreter {
 public:
  /// `times` are the indices of a loop's statement that stay where `move_to` has put them.
  Interpreter(const ir::Statement& statement, Environment environment, ir::IndexSet times = 0)
      : statement_(statement),
        environment_(std::move(environment)),
        target_(environment_.tensors[statement.target.tensor]),
        address_(environment_, statement.target),
        body_(environment_, *statement.body),
        empty_(statement.reducer, statement.body->type) {
    if (statement.filter) filter_.emplace(environment_, *statement.filter);
    if (statement.finaliser) finaliser_.emplace(environment_, *statement.finaliser);
    for (int n = 0; n < std::ssize(statement.indices); ++n) {
      const bool kept = std::ranges::any_of(statement.target.subscripts, [&](const auto& part) {
        return part.affine.coefficient(n) != 0;
      });
      if (ir::contains(times, n)) continue;
      all_.push_back({&environment_.point[n], statement.indices[n].extent});
      (kept ? kept_ : reduced_).push_back(all_.back());
    }
  }

  void run() {
    if (statement_.recurs()) return reduce();
    const bool has_gaps = statement_.write == Write::Define && !addresses_each_element_once();
    if (has_gaps) fill_with_identity();
    if (statement_.scatters()) {
      scatter();
    } else {
      reduce();
    }
    for (const auto& [offset, value] : pending_) store(offset, value);
  }

  void move_to(int axis, std::int64_t position) {
    const int index = index_on(statement_.target, axis);
    if (index >= 0) environment_.point[index] = position;
  }

 private:
  bool addresses_each_element_once() const {
    std::int64_t points = 1;
    for (const Wheel& wheel : kept_) {
      points = ir::evaluate_integer(ir::Op::Mul, points, wheel.extent).value;
    }
    return !statement_.scatters() && points == target_.layout.size();
  }

  bool passes_filter() { return !filter_ || filter_->value().integer != 0; }

  /// Each setting of the kept indices has an element of its own.
  void reduce() {
    for_each_point(kept_, [&] {
      Accumulator accumulator = empty_;
      for_each_point(reduced_, [&] {
        if (!passes_filter()) return;
        accumulator.add(body_.value(), reduced_.empty() ? 0 : *reduced_.front().position);
      });
      if (statement_.write == Write::Define || statement_.addresses_all ||
          !accumulator.is_empty()) {
        if (const auto offset = address_.offset()) write(*offset, accumulator);
      }
    });
  }

  void scatter() {
    struct Element {
      Accumulator accumulator;
      /// One of the points that address it; they agree in the indices that a finaliser may use.
      std::vector<std::int64_t> point;
    };
    std::unordered_map<std::int64_t, Element> elements;
    for_each_point(all_, [&] {
      // A point that fails the filter may have no element.
      const std::optional<std::int64_t> offset = passes_filter() ? address_.offset() : std::nullopt;
      if (!offset) return;
      if (!elements.contains(*offset)) elements.insert({*offset, {empty_, environment_.point}});
      elements.at(*offset).accumulator.add(body_.value(), 0);
    });
    for (const auto& [offset, element] : elements) {
      std::ranges::copy(element.point, environment_.point.begin());
      write(offset, element.accumulator);
    }
  }

  void fill_with_identity() {
    const Layout& layout = target_.layout;
    Dims positions(layout.shape.size());
    std::vector<Wheel> axes;
    for (int axis = 0; axis < layout.rank(); ++axis) {
      axes.push_back({&positions[axis], layout.shape[axis]});
    }
    for_each_point(axes, [&] {
      std::int64_t offset = layout.offset;
      for (int axis = 0; axis < layout.rank(); ++axis) {
        offset += positions[axis] * layout.strides[axis];
        solve(statement_.target.subscripts[axis], positions[axis]);
      }
      write(offset, empty_);
    });
  }

  /// Sets the index that stands alone in `subscript`, if one does, for the finaliser.
  void solve(const ir::Subscript& subscript, std::int64_t position) {
    if (subscript.general || subscript.affine.terms.size() != 1) return;
    const auto [index, coefficient] = subscript.affine.terms.front();
    environment_.point[index] = (position - subscript.affine.constant) / coefficient;
  }

  void write(std::int64_t offset, const Accumulator& accumulator) {
    environment_.reduced = accumulator.result();
    const DType type = finaliser_ ? statement_.finaliser->type : accumulator.result_type();
    const Value value = finaliser_ ? finaliser_->value() : environment_.reduced;
    if (statement_.write == Write::Define) return store(offset, number_of(value, type));
    // An existing tensor may still be read, so its writes wait for the end.
    const bool replaces = statement_.write == Write::Replace;
    pending_.emplace_back(offset, replaces ? number_of(value, type) : updated(offset, value, type));
  }

  Number updated(std::int64_t offset, Value change, DType type) const {
    const Value old = value_of(cast_number(load_number(element(offset), target_.dtype), type));
    const ir::Op op = statement_.write == Write::Add ? ir::Op::Add : ir::Op::Sub;
    if (is_float(type)) return evaluate_float(op, type, old.real, change.real);
    return ir::evaluate_integer(op, old.integer, change.integer).value;
  }

  void store(std::int64_t offset, Number value) const {
    store_number(element(offset), target_.dtype, value);
  }

  std::byte* element(std::int64_t offset) const {
    return environment_.element(statement_.target.tensor, offset);
  }

  const ir::Statement& statement_;
  Environment environment_;
  const ir::TensorInfo& target_;
  Evaluator address_;
  Evaluator body_;
  std::optional<Evaluator> filter_;
  std::optional<Evaluator> finaliser_;
  const Accumulator empty_;
  std::vector<Wheel> all_;
  /// `all_` in two parts, which only a statement that does not scatter uses.
  std::vector<Wheel> kept_;
  std::vector<Wheel> reduced_;
  std::vector<std::pair<std::int64_t, Number>> pending_;
};

void interpret_loop(std::span<const ir::Statement> loop, Environment environment) {
  const ir::Order order = order_of(loop);
  std::deque<Interpreter> interpreters;
  for (std::size_t n = 0; n < loop.size(); ++n) {
    ir::IndexSet times = 0;
    for (const ir::Dimension& time : order.times)
      times |= ir::only(index_on(loop[n].target, time.axes[n]));
    environment.point.assign(loop[n].indices.size(), 0);
    interpreters.emplace_back(loop[n], environment, times);
  }
  Dims steps(order.times.size());
  std::vector<Wheel> wheels;
  for (std::size_t n = 0; n < steps.size(); ++n)
    wheels.push_back({&steps[n], order.times[n].steps});
  for_each_point(wheels, [&] {
    for (const int member : order.sequence) {
      bool is_due = true;
      for (std::size_t n = 0; n < steps.size(); ++n) {
        const ir::Dimension& time = order.times[n];
        const std::int64_t done = steps[n] - time.delays[member];
        const std::int64_t left = time.extents[member] - 1 - done;
        is_due = is_due && done >= 0 && left >= 0;
        interpreters[member].move_to(time.axes[member], time.is_reversed ? left : done);
      }
      if (is_due) interpreters[member].run();
    }
  });
}

}  // namespace

void interpret(std::span<const ir::Statement> statements, std::span<const ir::TensorInfo> tensors,
               std::span<void* const> buffers, std::span<const double> scalars) {
  const ir::Statement& first = statements.front();
  Environment environment = {tensors, buffers, scalars, Dims(first.indices.size())};
  if (first.recurs()) return interpret_loop(statements, std::move(environment));
  if (first.sort()) return interpret_sort(first, std::move(environment));
  Interpreter(first, std::move(environment)).run();
}

}  // namespace ricci::backend::reference
