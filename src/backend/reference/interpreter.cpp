#include "backend/reference/interpreter.hpp"

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "backend/reference/accumulator.hpp"
#include "backend/reference/evaluator.hpp"
#include "backend/reference/functions.hpp"
#include "backend/reference/rows.hpp"
#include "ir/integer.hpp"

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
  Interpreter(const ir::Statement& statement, Environment environment)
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
      all_.push_back({&environment_.point[n], statement.indices[n].extent});
      (kept ? kept_ : reduced_).push_back(all_.back());
    }
  }

  void run() {
    const bool has_gaps = statement_.write == Write::Define && !addresses_each_element_once();
    if (has_gaps) fill_with_identity();
    if (statement_.scatters()) {
      scatter();
    } else {
      reduce();
    }
    for (const auto& [offset, value] : pending_) store(offset, value);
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
      const std::optional<std::int64_t> offset = address_.offset();
      if (!offset || !passes_filter()) return;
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

}  // namespace

void interpret(const ir::Statement& statement, std::span<const ir::TensorInfo> tensors,
               std::span<void* const> buffers, std::span<const double> scalars) {
  Environment environment = {tensors, buffers, scalars, Dims(statement.indices.size())};
  if (statement.scan() || statement.sort())
    return interpret_rows(statement, std::move(environment));
  Interpreter(statement, std::move(environment)).run();
}

}  // namespace ricci::backend::reference
