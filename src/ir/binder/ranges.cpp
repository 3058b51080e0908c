#include "ir/binder/ranges.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ir/binder/names.hpp"
#include "ir/binder/ragged.hpp"
#include "ir/binder/subscripts.hpp"
#include "ir/binder/values.hpp"
#include "ir/rewrite/walk.hpp"

namespace ricci::ir::binder {
namespace {

Range stated_range(Context& context, const notation::StatedRange& range) {
  if (range.bounds.size() == 1) return axis_named_by(context, range.bounds[0]);
  const std::int64_t first = integer_value(context, range.bounds[0], "the start of a range");
  const std::int64_t end = integer_value(context, range.bounds[1], "the end of a range");
  return from_to(first, exact_subtract(end, 1 - context.scope.base()));
}

void state_ranges(Context& context) {
  for (const notation::StatedRange& range : context.text.ranges) {
    const std::string& name = range.index.name;
    const int index = find_index(context, name);
    if (index < 0) {
      const bool bound = context.scope.find(name) != nullptr;
      context.scope.refuse({fmt::format("{} has a range, but is used nowhere as an index", name),
                            {range.index.place},
                            {bound ? "an argument or a target has that name: choose another"
                                   : "use the index, or drop its range"}});
    }
    if (context.indices[index].range || context.indices[index].ragged) {
      context.scope.refuse({fmt::format("the range of {} is stated twice", name),
                            {range.index.place},
                            {"keep one of them"}});
    }
    context.indices[index].ragged = ragged_bounds(context, range);
    if (!context.indices[index].ragged) context.indices[index].range = stated_range(context, range);
  }
}

struct Site {
  const Use* use = nullptr;
  const Slot* slot = nullptr;
};

/// The subscripts that give a range.
std::vector<Site> proposing_sites(const Context& context) {
  std::vector<Site> sites;
  for (const Use& use : context.uses) {
    if (context.scope.is_ahead(use.tensor)) continue;
    for (const Slot& slot : use.slots) {
      if (use.tensor >= 0 && slot.affine && slot.widths) sites.push_back({&use, &slot});
    }
  }
  return sites;
}

std::string hint_on_overlap(const Context& context, Site site) {
  if (site.slot->inner == nullptr) return "the axes that ... stands for must be equal";
  std::string read(context.text_of(*site.use->text));
  read.insert(site.slot->text->place.end - site.use->text->place.begin, "+0");
  return fmt::format("to use their overlap, write {}", read);
}

/// In `ptr[i]:ptr[i+1]` the two reads count as one axis, which is shorter than the tensor's.
Range axis_at(const Context& context, Site site, std::span<const Site> sites) {
  const Range axis = context.scope.axis(site.use->tensor, site.slot->axis);
  Interval common = {axis.first, axis.last()};
  for (const auto& [use, slot] : sites) {
    if (site.use->is_in_bound && use->is_in_bound && use->tensor == site.use->tensor &&
        slot->axis == site.slot->axis && slot->affine->terms == site.slot->affine->terms) {
      const Range allowed = allowed_range(context, *use, *slot);
      common = {std::max(common.low, exact_subtract(allowed.first, slot->affine->constant)),
                std::min(common.high, exact_subtract(allowed.last(), slot->affine->constant))};
    }
  }
  return from_to(common.low, common.high);
}

void require_equal_axes(const Context& context, std::span<const Site> sites) {
  const Scope& scope = context.scope;
  std::vector<Site> first_sites(context.indices.size());
  for (const Site& site : sites) {
    const int index = site.slot->bare;
    if (index < 0 || context.indices[index].range || context.indices[index].ragged) continue;
    Site& first = first_sites[index];
    if (first.use == nullptr) first = site;
    const Range a = axis_at(context, first, sites);
    const Range b = axis_at(context, site, sites);
    if (a == b || (a.extent == 0 && b.extent == 0)) continue;
    const auto show = [&](Site at, Range range) {
      return fmt::format("{} {} {}", scope.show_axis(at.use->tensor, at.slot->axis),
                         at.use->is_in_bound ? "has bounds for" : "is", scope.show(range));
    };
    scope.refuse({fmt::format("index {} has two ranges", context.indices[index].name),
                  {first.slot->text->place, site.slot->text->place},
                  {fmt::format("{}, and {}", show(first, a), show(site, b)),
                   hint_on_overlap(context, site)}});
  }
}

std::int64_t divide_up(std::int64_t a, std::int64_t b) {
  return divide_down(a, b) + (evaluate_integer(Op::Mod, a, b).value != 0 ? 1 : 0);
}

/// An affine expression of the indices' values that must stay in a range.
struct Demand {
  Affine value;
  Range allowed;
};

/// The values of the term's index that meet the demand: whatever the other indices are, or for a
/// ragged index, for some of their values. `values` holds {0, 0} for it.
Interval proposal(const Context& context, const Demand& demand, Affine::Term term,
                  std::span<const Interval> values) {
  Interval rest = bounds_of(demand.value, values);
  if (context.indices[term.index].ragged) std::swap(rest.low, rest.high);
  std::int64_t low = exact_subtract(demand.allowed.first, rest.low);
  std::int64_t high = exact_subtract(demand.allowed.last(), rest.high);
  if (term.coefficient < 0) std::swap(low, high);
  return {divide_up(low, term.coefficient), divide_down(high, term.coefficient)};
}

Interval values_in_proposals(const NamedIndex& index, int base) {
  if (!index.range) return {0, 0};
  if (index.range->extent == 0) return {base, base};
  return {index.range->first, index.range->last()};
}

/// Returns whether any index got its range.
bool run_round(Context& context, std::span<const Demand> demands, bool is_first = false) {
  std::vector<Interval> values;
  for (const NamedIndex& index : context.indices) {
    values.push_back(values_in_proposals(index, context.scope.base()));
  }
  const auto is_open = [&](Affine::Term term) { return !context.indices[term.index].range; };
  std::map<int, Interval> proposals;
  for (const Demand& demand : demands) {
    const std::vector<Affine::Term>& terms = demand.value.terms;
    if (std::ranges::count_if(terms, is_open) != 1 || (is_first && terms.size() != 1)) continue;
    const Affine::Term term = *std::ranges::find_if(terms, is_open);
    if (!context.indices[term.index].ragged && context.ragged_among(demand.value) != 0) continue;
    const Interval proposed = proposal(context, demand, term, values);
    Interval& common = proposals[term.index];
    common = {std::max(common.low, proposed.low), std::min(common.high, proposed.high)};
  }
  for (const auto& [index, common] : proposals) {
    context.indices[index].range = from_to(common.low, common.high);
  }
  return !proposals.empty();
}

/// What the subscripts demand at the first and the last value of each ragged index whose bounds are
/// affine. In `s[i] := x[j] (j in 0:i+1)` nothing else gives `i` a range.
std::vector<Demand> demands_at_ends(Context& context, std::span<const Demand> demands) {
  std::vector<Demand> found;
  for (const int index : members(ragged_indices(context))) {
    for (const int side : {0, 1}) {
      const std::optional<Affine> bound =
          known_affine(context, context.indices[index].ragged->text->bounds[side]);
      if (!bound) continue;
      const Affine move =
          *bound + Affine{{}, side == 1 ? context.scope.base() - 1 : 0} + Affine::of(index) * -1;
      for (const auto& [value, allowed] : demands) {
        if (const std::int64_t step = value.coefficient(index); step != 0)
          found.push_back({value + move * step, allowed});
      }
    }
  }
  return found;
}

bool stands_in_a_subscript(const Context& context, int index) {
  return std::ranges::any_of(context.uses, [&](const Use& use) {
    return (indices_in(context, *use.text) & mask_of(index)) != 0;
  });
}

/// A name that stands only as a value was most likely not meant as an index.
void add_hints_on_value(const Scope& scope, const std::string& name,
                        std::vector<std::string>& notes) {
  if (const Binding* binding = scope.find(name)) {
    notes.push_back(fmt::format("{} is also a tensor of rank {}: to read it, give subscripts", name,
                                scope.tensors()[binding->tensor].layout.rank()));
  } else {
    notes.push_back(fmt::format("if {} is a scalar, pass it as an argument", name));
    notes.push_back(scope.hint_on_name(name));
  }
}

void require_ranges(const Context& context) {
  notation::Diagnostic error;
  std::vector<std::string> names;
  for (int n = 0; n < std::ssize(context.indices); ++n) {
    const NamedIndex& index = context.indices[n];
    if (index.range || index.ragged) continue;
    names.push_back(index.name);
    error.places.push_back(index.place);
    if (error.notes.empty() && !stands_in_a_subscript(context, n)) {
      add_hints_on_value(context.scope, index.name, error.notes);
    }
  }
  if (names.empty()) return;
  error.headline = names.size() == 1
                       ? fmt::format("index {} has no range", names[0])
                       : fmt::format("indices {} have no range", notation::listed(names));
  if (error.notes.empty()) {
    error.notes.emplace_back("a range comes from an affine subscript whose other indices have one");
    for (const Use& use : context.uses) {
      if (!context.scope.is_ahead(use.tensor) || error.notes.size() > 1) continue;
      error.notes.push_back(
          fmt::format("{} gives none: it is no argument, and is still to be made", use.text->name));
    }
  }
  error.notes.push_back(
      fmt::format("to state a range, add ({} in {}:n)", names.back(), context.scope.base()));
  context.scope.refuse(error);
}

}  // namespace

void infer_ranges(Context& context) {
  state_ranges(context);
  const std::vector<Site> sites = proposing_sites(context);
  require_equal_axes(context, sites);
  std::vector<Demand> demands;
  for (const auto& [use, slot] : sites)
    demands.push_back({*slot->affine, allowed_range(context, *use, *slot)});
  run_round(context, demands, true);
  while (run_round(context, demands) || run_round(context, demands_at_ends(context, demands))) {
  }
  require_ranges(context);
}

Range allowed_range(const Context& context, const Use& use, const Slot& slot) {
  const Range axis = context.scope.axis(use.tensor, slot.axis);
  const auto [before, after] = *slot.widths;
  return {exact_subtract(axis.first, before), exact_add(axis.extent, exact_add(before, after))};
}

}  // namespace ricci::ir::binder
