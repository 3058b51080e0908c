#include "ir/binder/accesses.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "ir/binder/checks.hpp"
#include "ir/binder/positions.hpp"
#include "ir/binder/ragged.hpp"
#include "ir/binder/ranges.hpp"
#include "ir/binder/types.hpp"
#include "ir/binder/values.hpp"
#include "ir/rewrite/edit.hpp"

namespace ricci::ir::binder {
namespace {

Subscript counted_from(Subscript subscript, std::int64_t first) {
  subscript.affine.constant = exact_subtract(subscript.affine.constant, first);
  return subscript;
}

/// The error for a subscript outside its axis. Its headline goes on from "subscript 17".
notation::Diagnostic outside(const Context& context, const Use& use, const Slot& slot) {
  const Scope& scope = context.scope;
  const Range axis = scope.axis(use.tensor, slot.axis);
  const Range allowed = allowed_range(context, use, slot);
  notation::Diagnostic error{fmt::format(" is outside {}, which is {}",
                                         scope.show_axis(use.tensor, slot.axis), scope.show(axis)),
                             {slot.text->place}};
  if (allowed != axis) error.headline += fmt::format(", and {} padded", scope.show(allowed));
  if (slot.affine) {
    for (const Affine::Term& term : slot.affine->terms) {
      const NamedIndex& index = context.indices[term.index];
      std::string range = scope.show(*index.range);
      if (index.ragged) {
        const std::vector<Node>& bounds = index.ragged->text->bounds;
        const notation::Place both = {bounds[0].place.begin, bounds[1].place.end};
        error.places.push_back(both);
        range = scope.formula().text_at(both);
      }
      error.notes.push_back(fmt::format("{} is in {}", index.name, range));
    }
  }
  if (slot.inner != nullptr) {
    const char* effect = &use == &context.target() ? "drop the points" : "read 0";
    error.notes.push_back(
        fmt::format("to {} outside, write pad({})", effect, context.text_of(*slot.inner)));
  }
  return error;
}

/// Refuses now, or has the program check, that `value` stays where the slot allows. Returns whether
/// the statement can rely on that.
bool require_inside(Context& context, const Use& use, const Slot& slot, const Subscript& value) {
  const Range allowed = allowed_range(context, use, slot);
  const Interval bounds = bounds_of(context, value);
  if (Interval{allowed.first, allowed.last()}.contains(bounds)) return true;
  notation::Diagnostic error = outside(context, use, slot);
  if (value.general) {
    return check_subscript(context, as_expression(counted_from(value, allowed.first)), allowed,
                           error);
  }
  const std::int64_t worst = bounds.low < allowed.first ? bounds.low : bounds.high;
  error.headline = fmt::format("subscript {}{}", worst, error.headline);
  context.scope.refuse(error);
}

[[noreturn]] void refuse_empty_axis(const Context& context, const Use& use, const Slot& slot) {
  context.scope.refuse({fmt::format("{} finds no element: {} is empty", slot.text->name,
                                    context.scope.show_axis(use.tensor, slot.axis)),
                        {slot.text->place},
                        {"only pad can stand on an empty axis"}});
}

/// A subscript with the same effect under `edge`, from which the axis's start can be taken without
/// wrapping: the cast of an infinity is an end of I64.
Subscript near_axis(const Context& context, const Subscript& value, Range axis, Edge edge) {
  const Interval bounds = bounds_of(context, value);
  const bool wraps = evaluate_integer(Op::Sub, bounds.low, axis.first).wrapped ||
                     evaluate_integer(Op::Sub, bounds.high, axis.first).wrapped;
  if (!value.general || !wraps || edge == Edge::None || edge == Edge::Pad) return value;
  const auto with = [&](Op op, std::int64_t operand) {
    return Subscript{{}, apply(op, {as_expression(value), known(operand, DType::I64)})};
  };
  if (edge == Edge::Mod) return with(Op::Mod, axis.extent);
  if (edge == Edge::Reflect) return with(Op::Mod, exact_multiply(2, axis.extent - 1));
  return axis.first > 0 ? with(Op::Max, axis.first) : with(Op::Min, axis.last());
}

Subscript lower_subscript(Context& context, const Use& use, const Slot& slot) {
  const Range axis = context.scope.axis(use.tensor, slot.axis);
  Subscript value = value_of(context, slot);
  if (context.is_evaluated) value = near_axis(context, value, axis, slot.edge);
  Subscript position = counted_from(value, axis.first);
  if (!context.is_evaluated ||
      Interval{0, axis.extent - 1}.contains(bounds_of(context, position))) {
    return tamed(context, position);
  }
  position.edge = slot.edge;
  if (slot.widths && slot.affine && context.ragged_among(*slot.affine) != 0) {
    // The ends of the range are checked, but a kernel may read at points beyond them.
    position.edge = Edge::Pad;
  } else if (slot.widths) {
    const bool reliable = require_inside(context, use, slot, value);
    if (!reliable && slot.edge == Edge::None) position.edge = Edge::Clamp;
    if (axis.extent == 0 && ragged_indices(context) != 0) position.edge = Edge::Pad;
  } else if (slot.edge != Edge::Pad && axis.extent == 0) {
    refuse_empty_axis(context, use, slot);
  }
  return tamed(context, position);
}

ExprPtr lower_padding(Context& context, const TensorInfo& tensor) {
  const DType type = compute_type(tensor.dtype);
  if (!context.text.padding) return constant(false, type);
  const Node& node = *context.text.padding;
  if (is_complex(type_of(context, node).dtype) && !is_complex(type)) {
    context.scope.refuse({fmt::format("{} is real, but its padding is complex", tensor.name),
                          {node.place},
                          {"convert it to a complex type in an earlier statement"}});
  }
  if (is_inexact(type) || !is_float(type_of(context, node).dtype))
    return lower(context, node, type);

  // The cast saturates, so -inf pads an integer tensor with its least value.
  ExprPtr value = lower(context, node, context.scope.default_float());
  const double* literal = value->op == Op::Constant ? std::get_if<double>(&value->value) : nullptr;
  if (literal != nullptr && *literal != std::trunc(*literal)) {
    context.scope.refuse({fmt::format("{} is {}, and cannot be padded with {}", tensor.name,
                                      to_string(tensor.dtype), *literal),
                          {node.place},
                          {"convert it to a float in an earlier statement"}});
  }
  if (type == DType::Bool) value = fold_cast(std::move(value), DType::U8);
  return fold_cast(std::move(value), tensor.dtype);
}

bool has_empty_index(const Context& context, const Affine& affine) {
  return std::ranges::any_of(affine.terms, [&](Affine::Term term) {
    return context.indices[term.index].range->extent == 0;
  });
}

/// The axis of a new tensor whose subscript has the given value.
Range axis_spanned(Context& context, const Slot& slot, const Subscript& value) {
  const int base = context.scope.base();
  if (slot.affine) {
    const Interval bounds = bounds_of(context, value);
    if (has_empty_index(context, value.affine)) return {bounds.low, 0};
    return {bounds.low, exact_add(exact_subtract(bounds.high, bounds.low), 1)};
  }
  if (!context.is_evaluated) return {base, 0};
  const notation::Diagnostic error{
      fmt::format(" is below the start of axis {} of {}, which is {}", slot.axis + base,
                  context.text.target.name, base),
      {slot.text->place},
      {"shift the subscript, or make the target in an earlier statement"}};
  return {base, measure_axis(context, as_expression(counted_from(value, base)), error)};
}

Layout layout_of_target(const Context& context, Dims shape, DType dtype) {
  const Node& target = context.text.target;
  try {
    Layout layout = dense_layout(std::move(shape));
    exact_multiply(layout.size(), size_of(dtype));
    return layout;
  } catch (const Error& error) {
    context.scope.refuse(
        {fmt::format("{} is too large", target.name), {target.place}, {error.what()}});
  }
}

}  // namespace

void require_ends_inside(Context& context, const Use& use, const Slot& slot, int index,
                         const std::array<ExprPtr, 2>& ends, const ExprPtr& has_values) {
  const Range allowed = allowed_range(context, use, slot);
  const Interval inside = {0, allowed.extent - 1};
  const std::int64_t step = slot.affine->coefficient(index);
  Slot others = slot;
  others.affine = *slot.affine + Affine::of(index) * -step;
  const ExprPtr rest = as_expression(counted_from(value_of(context, others), allowed.first));
  std::vector<ExprPtr> doubtful;
  for (const ExprPtr& end : ends) {
    ExprPtr position = step == 1 ? end : fold(Op::Mul, {constant(step, DType::I64), end});
    if (integer_in(*rest) != 0) position = fold(Op::Add, {position, rest});
    const std::optional<Affine> affine = affine_of(*position);
    if (!inside.contains(bounds_of(context, affine ? Subscript{*affine} : Subscript{{}, position})))
      doubtful.push_back(position);
  }
  if (doubtful.empty()) return;
  ExprPtr worse = doubtful[0];
  if (doubtful.size() == 2) {
    const ExprPtr passes = is_inside(context.statement, {{}, worse}, allowed.extent);
    worse = apply(Op::Select, {passes, doubtful[1], worse});
  }
  check_subscript(context, worse, allowed, outside(context, use, slot), has_values);
}

Access lower_access(Context& context, const Use& use) {
  Access access{use.tensor, {}};
  for (const Slot& slot : use.slots) {
    access.subscripts.push_back(lower_subscript(context, use, slot));
  }
  return access;
}

ExprPtr lower_read(Context& context, const Node& node) {
  Access access = lower_access(context, context.uses[context.use_of.at(&node)]);
  const TensorInfo& tensor = context.scope.tensors()[access.tensor];
  const DType dtype = tensor.dtype;
  if (std::ranges::count(access.subscripts, Edge::Pad, &Subscript::edge) == 0) {
    return read(std::move(access), dtype);
  }
  const bool is_all_padding = tensor.layout.size() == 0;
  ExprPtr& padding = context.paddings[dtype];
  if (!padding) padding = lower_padding(context, TensorInfo(tensor));
  return is_all_padding ? padding : read(std::move(access), dtype, padding);
}

Access make_target(Context& context, DType dtype) {
  Scope& scope = context.scope;
  Access access;
  Dims shape;
  Dims origin;
  for (const Slot& slot : context.target().slots) {
    const Subscript value = value_of(context, slot);
    const Range axis = axis_spanned(context, slot, value);
    access.subscripts.push_back(tamed(context, counted_from(value, axis.first)));
    // Only the points within their bounds were measured.
    if (!slot.affine && axis.extent > 0 && ragged_indices(context) != 0)
      access.subscripts.back().edge = Edge::Clamp;
    shape.push_back(axis.extent);
    origin.push_back(slot.moves_to_origin ? 0 : exact_subtract(axis.first, scope.base()));
  }
  Layout layout = layout_of_target(context, std::move(shape), dtype);
  layout.origin = std::move(origin);
  access.tensor = scope.add_target(context.text.target.name, dtype, std::move(layout));
  return access;
}

}  // namespace ricci::ir::binder
