#include "ir/binder/ranges.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ir/binder/names.hpp"
#include "ir/binder/values.hpp"

namespace ricci::ir::binder {
namespace {

Range from_to(std::int64_t first, std::int64_t last) {
  return {first, last < first ? 0 : exact_add(exact_subtract(last, first), 1)};
}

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
    if (context.indices[index].range) {
      context.scope.refuse({fmt::format("the range of {} is stated twice", name),
                            {range.index.place},
                            {"keep one of them"}});
    }
    context.indices[index].range = stated_range(context, range);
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

void require_equal_axes(const Context& context, std::span<const Site> sites) {
  const Scope& scope = context.scope;
  std::vector<Site> first_sites(context.indices.size());
  for (const Site& site : sites) {
    const int index = site.slot->bare;
    if (index < 0 || context.indices[index].range) continue;
    Site& first = first_sites[index];
    if (first.use == nullptr) first = site;
    const Range a = scope.axis(first.use->tensor, first.slot->axis);
    const Range b = scope.axis(site.use->tensor, site.slot->axis);
    if (a == b || (a.extent == 0 && b.extent == 0)) continue;
    scope.refuse({fmt::format("index {} has two ranges", context.indices[index].name),
                  {first.slot->text->place, site.slot->text->place},
                  {fmt::format("{} is {}, and {} is {}",
                               scope.show_axis(first.use->tensor, first.slot->axis), scope.show(a),
                               scope.show_axis(site.use->tensor, site.slot->axis), scope.show(b)),
                   hint_on_overlap(context, site)}});
  }
}

std::int64_t divide_up(std::int64_t a, std::int64_t b) {
  return divide_down(a, b) + (evaluate_integer(Op::Mod, a, b).value != 0 ? 1 : 0);
}

/// The values of the term's index that keep the subscript inside. `values` holds {0, 0} for it.
Interval proposal(const Context& context, Site site, Affine::Term term,
                  std::span<const Interval> values) {
  const Range allowed = allowed_range(context, *site.use, *site.slot);
  const Interval rest = bounds_of(*site.slot->affine, values);
  std::int64_t low = exact_subtract(allowed.first, rest.low);
  std::int64_t high = exact_subtract(allowed.last(), rest.high);
  if (term.coefficient < 0) std::swap(low, high);
  return {divide_up(low, term.coefficient), divide_down(high, term.coefficient)};
}

Interval values_in_proposals(const NamedIndex& index, int base) {
  if (!index.range) return {0, 0};
  if (index.range->extent == 0) return {base, base};
  return {index.range->first, index.range->last()};
}

/// Returns whether any index got its range.
bool run_round(Context& context, std::span<const Site> sites, bool is_first) {
  std::vector<Interval> values;
  for (const NamedIndex& index : context.indices) {
    values.push_back(values_in_proposals(index, context.scope.base()));
  }
  const auto is_open = [&](Affine::Term term) { return !context.indices[term.index].range; };
  std::map<int, Interval> proposals;
  for (const Site& site : sites) {
    const std::vector<Affine::Term>& terms = site.slot->affine->terms;
    if (std::ranges::count_if(terms, is_open) != 1 || (is_first && terms.size() != 1)) continue;
    const Affine::Term term = *std::ranges::find_if(terms, is_open);
    const Interval proposed = proposal(context, site, term, values);
    Interval& common = proposals[term.index];
    common = {std::max(common.low, proposed.low), std::min(common.high, proposed.high)};
  }
  for (const auto& [index, common] : proposals) {
    context.indices[index].range = from_to(common.low, common.high);
  }
  return !proposals.empty();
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
    if (index.range) continue;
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
  run_round(context, sites, true);
  while (run_round(context, sites, false)) {
  }
  require_ranges(context);
}

Range allowed_range(const Context& context, const Use& use, const Slot& slot) {
  const Range axis = context.scope.axis(use.tensor, slot.axis);
  const auto [before, after] = *slot.widths;
  return {exact_subtract(axis.first, before), exact_add(axis.extent, exact_add(before, after))};
}

}  // namespace ricci::ir::binder
