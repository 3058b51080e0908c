#include "ir/binder/ragged.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "ir/binder/accesses.hpp"
#include "ir/binder/checks.hpp"
#include "ir/binder/names.hpp"
#include "ir/binder/positions.hpp"
#include "ir/binder/values.hpp"
#include "ir/rewrite/edit.hpp"

namespace ricci::ir::binder {
namespace {

/// The ragged indices, each after its owners.
std::vector<int> in_order(const Context& context) {
  std::vector<int> order;
  for (IndexMask left = ragged_indices(context); left != 0; left &= ~mask_of(order.back())) {
    const std::vector<int> open = members(left);
    const auto next = std::ranges::find_if(
        open, [&](int index) { return (context.indices[index].ragged->owners & left) == 0; });
    if (next == open.end()) {
      const NamedIndex& index = context.indices[open[0]];
      context.scope.refuse(
          {fmt::format("the range of {} depends on a range that depends on itself", index.name),
           {index.ragged->text->index.place},
           {"give one of the indices a fixed range"}});
    }
    order.push_back(*next);
  }
  return order;
}

bool any_is_empty(const Context& context, IndexMask indices) {
  return std::ranges::any_of(members(indices),
                             [&](int index) { return context.indices[index].range->extent == 0; });
}

/// The least range that is sure to hold every value from the first to the last.
Range hull_of(Context& context, const NamedIndex& index, const std::array<ExprPtr, 2>& ends) {
  if (!context.is_evaluated) return index.range.value_or(Range{context.scope.base(), 0});
  const auto greatest = [&](int side, const ExprPtr& value) {
    const auto is_read = [](const ExprPtr& node) { return node->op == Op::Read; };
    if (std::ranges::none_of(nodes_of({value}), is_read))
      return bounds_of(context, {{}, value}).high;
    // Measuring waits for the device, and so is left for an index that no tensor bounds.
    if (index.range) return side == 0 ? -index.range->first : index.range->last();
    return measure_greatest(context, index.ragged->text->bounds[side], value);
  };
  const std::int64_t first = exact_subtract(0, greatest(0, fold(Op::Neg, {ends[0]})));
  const std::int64_t last = greatest(1, ends[1]);
  if (!index.range) return from_to(first, last);
  return from_to(std::max(first, index.range->first), std::min(last, index.range->last()));
}

/// `done` are the ragged indices up to this one, so each subscript is checked by its last.
void lower_bounds(Context& context, int number, IndexMask done) {
  NamedIndex& named = context.indices[number];
  const IndexMask ragged = ragged_indices(context);
  const IndexMask fixed = all_indices(context.statement) & ~ragged;
  context.is_evaluated = !any_is_empty(context, fixed | named.ragged->owners);
  const ExprPtr begin = lower(context, named.ragged->text->bounds[0], DType::I64);
  const ExprPtr end = lower(context, named.ragged->text->bounds[1], DType::I64);
  const Op before_end = context.scope.base() == 1 ? Op::LessEqual : Op::Less;
  const std::array ends = {begin, shifted(end, context.scope.base() - 1)};

  const Range hull = hull_of(context, named, ends);
  named.range = hull;
  context.statement.indices[number] = {named.name, hull.extent, hull.first};
  const ExprPtr value = shifted(index(number), hull.first);
  // The hull already keeps a constant bound.
  named.ragged->hold = both(integer_in(*begin) ? nullptr : apply(Op::LessEqual, {begin, value}),
                            integer_in(*end) ? nullptr : apply(before_end, {value, end}));
  context.statement.filter = both(context.statement.filter, named.ragged->hold);
  if (!context.is_evaluated) return;
  for (const Use& use : context.uses) {
    for (const Slot& slot : use.slots) {
      if (use.tensor >= 0 && slot.widths && slot.affine && slot.affine->coefficient(number) != 0 &&
          (context.ragged_among(*slot.affine) & ~done) == 0) {
        require_ends_inside(context, use, slot, number, ends, apply(before_end, {begin, end}));
      }
    }
  }
}

}  // namespace

std::optional<RaggedBounds> ragged_bounds(Context& context, const notation::StatedRange& range) {
  if (range.bounds.size() == 1) return std::nullopt;
  const IndexMask owners =
      indices_in(context, range.bounds[0]) | indices_in(context, range.bounds[1]);
  if (owners == 0) return std::nullopt;
  require_integer(context, range.bounds[0], "the start of a range");
  require_integer(context, range.bounds[1], "the end of a range");
  return RaggedBounds{&range, owners};
}

IndexMask ragged_indices(const Context& context) {
  IndexMask found = 0;
  for (int n = 0; n < std::ssize(context.indices); ++n)
    found |= context.indices[n].ragged ? mask_of(n) : 0;
  return found;
}

void require_even_target(const Context& context) {
  if (!context.defines()) return;
  IndexMask alone = 0;
  for (const Slot& slot : context.target().slots) {
    if (slot.affine && slot.affine->terms.size() == 1)
      alone |= mask_of(slot.affine->terms[0].index);
  }
  for (const int number : members(alone & ragged_indices(context))) {
    const NamedIndex& index = context.indices[number];
    if ((index.ragged->owners & ~alone) != 0 && !context.scope.recurrence) continue;
    context.scope.refuse(
        {fmt::format("{} is an axis of {}, and so needs one range for all of it", index.name,
                     context.text.target.name),
         {index.ragged->text->index.place},
         {fmt::format("its bounds depend on {}",
                      context.indices[std::countr_zero(index.ragged->owners)].name),
          "reduce the index, or leave out the points with a filter: if ..."}});
  }
}

void lower_ranges(Context& context) {
  for (const NamedIndex& index : context.indices) {
    const Range range = index.range.value_or(Range{});
    context.statement.indices.push_back({index.name, range.extent, range.first});
  }
  IndexMask done = 0;
  for (const int index : in_order(context)) lower_bounds(context, index, done |= mask_of(index));
}

}  // namespace ricci::ir::binder
