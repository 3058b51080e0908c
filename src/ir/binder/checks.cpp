#include "ir/binder/checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "ir/binder/draws.hpp"
#include "ir/binder/fold.hpp"
#include "ir/binder/positions.hpp"
#include "ir/print.hpp"
#include "ir/rewrite/edit.hpp"
#include "ir/rewrite/rewrite.hpp"

namespace ricci::ir::binder {
namespace {

/// Whether the ragged indices that the expressions need, and their owners, are within their bounds.
ExprPtr within_bounds(const Context& context, const ExprPtr& position, ExprPtr condition) {
  IndexMask seen = 0;
  while (const IndexMask fresh = (indices_of(position) | indices_of(condition)) & ~seen) {
    seen |= fresh;
    for (const int index : members(fresh)) {
      if (const auto& ragged = context.indices[index].ragged)
        condition = both(condition, ragged->hold);
    }
  }
  return condition;
}

/// It has no target yet.
Statement worst_of(const ExprPtr& position, std::vector<Index> indices, std::string_view text) {
  const ExprPtr sign = constant(std::numeric_limits<std::int64_t>::min(), DType::I64);
  Statement check;
  check.reducer = Reducer::Max;
  check.body = apply(Op::BitXor, {position, sign});
  check.addresses_all = !indices.empty();
  check.indices = std::move(indices);
  check.text = text;
  return check;
}

/// The same over those of the statement's indices that it uses. `filter` may be null.
Statement worst_in(const Context& context, const ExprPtr& position, const ExprPtr& filter,
                   std::string_view text) {
  Statement check = worst_of(position, context.statement.indices, text);
  check.filter = filter;
  check = with_indices(std::move(check), indices_of(position) | indices_of(filter));
  check.addresses_all = !check.indices.empty();
  return check;
}

Statement with_target(Scope& scope, Statement check, SubscriptCheck outcome) {
  check.target.tensor = scope.add_tensor("worst", DType::I64, dense_layout({}));
  check.kind = std::move(outcome);
  return check;
}

SubscriptCheck outcome_of(const Scope& scope, const notation::Diagnostic& error, std::int64_t first,
                          std::optional<std::int64_t> size) {
  return {size, "subscript ", notation::render(scope.formula().text, error), first};
}

/// For a position in the finaliser that depends on `_`: runs the statement into a tensor of
/// positions, shaped as its target, and gives the check of that tensor.
Statement worst_after_reducing(Context& context, const ExprPtr& position, std::string_view text) {
  Scope& scope = context.scope;
  const Dims shape = scope.tensors()[context.statement.target.tensor].layout.shape;
  Statement fill;
  fill.target.tensor = scope.add_tensor("positions", DType::I64, dense_layout(shape));
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    fill.indices.push_back({fmt::format("...{}", axis), shape[axis]});
    fill.target.subscripts.push_back({Affine::of(axis)});
  }
  fill.body = constant(std::int64_t{0}, DType::I64);
  fill.text = text;

  Statement reduce = context.statement;
  reduce.target.tensor = fill.target.tensor;
  reduce.finaliser = position;
  if (reduce.write != Write::Define) {
    // An element that the statement leaves alone must pass the check.
    reduce.write = Write::Replace;
    scope.add(fill);
  }
  scope.add(std::move(reduce));
  return worst_of(read(fill.target, DType::I64), fill.indices, text);
}

/// Whether interval reasoning finds the greatest position itself, as it does for `i // 2`.
bool is_attained(const Context& context, const Expr& position, std::int64_t bound) {
  std::vector<Interval> last_point = positions_of_indices(context);
  for (Interval& index : last_point) index.low = index.high;
  return ir::bounds_of(position, last_point) == Interval{bound, bound};
}

}  // namespace

bool check_subscript(Context& context, ExprPtr position, Range axis,
                     const notation::Diagnostic& error, const ExprPtr& condition) {
  Scope& scope = context.scope;
  const std::string_view text = scope.formula().text_at(error.places.front());
  if (has_pending_position(position)) {
    scope.refuse({"a subscript that depends on a draw cannot be checked in this finaliser",
                  error.places,
                  {"the target has a subscript that is neither bare nor constant",
                   fmt::format("write clamp({}), or read in a later statement", text)}});
  }
  const bool follows_reduction = uses_reduced(position);
  const ExprPtr filter = follows_reduction ? nullptr : within_bounds(context, position, condition);
  if (filter && axis.extent == 0) {
    // A check that meets no point finds position 0, which must pass.
    position = shifted(apply(Op::Max, {position, constant(false, DType::I64)}), 1);
    axis = {axis.first - 1, 1};
  }
  const auto show = [&](const ExprPtr& expr) {
    return expr ? to_string(*expr, context.statement, scope.tensors()) : "";
  };
  std::string key = fmt::format("{} < {} if {}", show(position), axis.extent, show(filter));
  if (std::ranges::find(context.checks, key) == context.checks.end()) {
    context.checks.push_back(std::move(key));
    Statement check = follows_reduction ? worst_after_reducing(context, position, text)
                                        : worst_in(context, position, filter, text);
    scope.add(
        with_target(scope, std::move(check), outcome_of(scope, error, axis.first, axis.extent)));
  }
  return !follows_reduction && !filter && !scope.reads_recurrence(position);
}

std::int64_t measure_axis(Context& context, const ExprPtr& position,
                          const notation::Diagnostic& error) {
  const Interval bounds = ir::bounds_of(*position, positions_of_indices(context));
  if (bounds.low >= 0 && is_attained(context, *position, bounds.high)) {
    return exact_add(bounds.high, 1);
  }
  Scope& scope = context.scope;
  const ExprPtr filter = within_bounds(context, position, nullptr);
  const notation::Place place = error.places.front();
  const auto size_for = [&](const ExprPtr& each, notation::Place key) {
    Statement check = worst_in(context, each, filter, scope.formula().text_at(place));
    return scope.measure(
        with_target(scope, std::move(check), outcome_of(scope, error, scope.base(), std::nullopt)),
        key);
  };
  const std::int64_t size = size_for(position, place);
  if (size <= 0) throw Overflow();
  if (size > 1 || !filter) return size;
  // A check that meets no point finds position 0 too. Each measure needs a place of its own.
  return size_for(constant(std::int64_t{1}, DType::I64), {place.begin, place.begin}) - 1;
}

std::int64_t measure_greatest(Context& context, const Node& text, const ExprPtr& value) {
  // Only positions can be measured, so the value is limited and moved above 0.
  constexpr std::int64_t kLimit = std::int64_t{1} << 61;
  const ExprPtr limit = constant(kLimit, DType::I64);
  const ExprPtr limited =
      apply(Op::Max, {apply(Op::Min, {value, limit}), constant(-kLimit, DType::I64)});
  Statement check =
      worst_in(context, apply(Op::Add, {limited, limit}), nullptr, context.text_of(text));
  const std::int64_t measured =
      context.scope.measure(with_target(context.scope, std::move(check), {}), text.place) - 1 -
      kLimit;
  if (measured <= -kLimit || measured >= kLimit) throw Overflow();
  return measured;
}

}  // namespace ricci::ir::binder
