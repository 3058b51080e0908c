#include "ir/binder/reduction.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "ir/binder/draws.hpp"
#include "ir/binder/names.hpp"
#include "ir/binder/types.hpp"
#include "ir/print.hpp"

namespace ricci::ir::binder {
namespace {

Reduction reduction_named(const Scope& scope, const Node& name) {
  std::vector<std::string> names;
  for (int n = 0; n <= static_cast<int>(Reducer::ArgMin); ++n) {
    const auto reducer = static_cast<Reducer>(n);
    if (to_string(reducer) == name.name) return {reducer};
    names.emplace_back(to_string(reducer));
  }
  for (const auto& [text, reducer] : {std::pair("kmax", Reducer::Max),
                                      {"kmin", Reducer::Min},
                                      {"argkmax", Reducer::ArgMax},
                                      {"argkmin", Reducer::ArgMin}}) {
    if (text == name.name) return {.reducer = reducer, .keeps_best = true};
    names.emplace_back(text);
  }
  scope.refuse({fmt::format("there is no reducer named {}", name.name),
                {name.place},
                {fmt::format("the reducers are {}", notation::listed(names)),
                 notation::suggestion(name.name, names)}});
}

IndexMask indices_of(const Context& context, const Slot& slot) {
  if (!slot.affine) return indices_in(context, *slot.inner);
  IndexMask indices = 0;
  for (const Affine::Term& term : slot.affine->terms) indices |= mask_of(term.index);
  return indices;
}

std::string names_of(const Context& context, IndexMask indices) {
  std::vector<std::string> names;
  for (; indices != 0; indices &= indices - 1) {
    names.push_back(context.indices[std::countr_zero(indices)].name);
  }
  return notation::listed(names);
}

void set_types(Context& context, Reduction& reduction) {
  Type body = type_of(context, context.text.body);
  const bool orders = reduction.reducer == Reducer::Max || reduction.reducer == Reducer::Min ||
                      reduction.reducer >= Reducer::LogSumExp;
  if (orders && is_complex(body.dtype))
    refuse_complex(context, context.text.reducer->name, context.text.body.place);
  switch (reduction.reducer) {
    case Reducer::Sum:
    case Reducer::Product:
      if (!is_inexact(body.dtype) && body.dtype != DType::U64 &&
          (reduction.reduced != 0 || reduction.scatter != nullptr)) {
        body.dtype = DType::I64;
      }
      break;
    case Reducer::Max:
    case Reducer::Min:
      if (body.dtype != DType::Bool || reduction.keeps_best) break;
      reduction.reducer = reduction.reducer == Reducer::Max ? Reducer::Any : Reducer::All;
      break;
    case Reducer::All:
    case Reducer::Any:
      body.dtype = DType::Bool;
      break;
    case Reducer::Mean:
    case Reducer::LogSumExp:
      body = as_float(context, body);
      break;
    default:
      body = as_number(body);
  }
  reduction.orders_u64 = orders && body.dtype == DType::U64;
  reduction.body_type = compute_type(body.dtype);
  reduction.type = reduction.finds_position() ? Type{DType::I64} : body;
}

bool is_open_sum(const Node& node) {
  return !node.bracketed && (node.is_operator("+") || node.is_operator("-"));
}

void require_whole_term(const Context& context, const Node& term, std::string_view sign,
                        IndexMask reduced) {
  IndexMask missing = reduced & ~indices_in(context, term);
  for (int n = 0; n < std::ssize(context.indices); ++n) {
    const std::optional<RaggedBounds>& ragged = context.indices[n].ragged;
    if (ragged && (missing & mask_of(n)) == 0) missing &= ~ragged->owners;
  }
  if (missing == 0) return;
  const std::string names = names_of(context, missing);
  context.scope.refuse({fmt::format("the term {} lacks {}, which the statement sums over",
                                    context.text_of(term), names),
                        {term.place},
                        {fmt::format("it would count once for every {}", names),
                         fmt::format("to count it once, move it to a finaliser: |> _ {} {}", sign,
                                     context.text_of(term)),
                         "to count it every time, put brackets around the whole sum"}});
}

void require_whole_terms(const Context& context, IndexMask reduced) {
  const Node* sum = &context.text.body;
  if (!is_open_sum(*sum)) return;
  for (; is_open_sum(*sum); sum = &sum->operands[0]) {
    require_whole_term(context, sum->operands[1], sum->name, reduced);
  }
  require_whole_term(context, *sum, "+", reduced);
}

void require_one_winner(const Context& context, const Reduction& reduction) {
  const Scope& scope = context.scope;
  const Node& reducer = *context.text.reducer;
  for (const Slot& slot : context.target().slots) {
    if (&slot != reduction.scatter && !repeats_index_of_finaliser(context, slot)) continue;
    scope.refuse({fmt::format("{} cannot scatter", reducer.name),
                  {slot.text->place},
                  {"find the positions in one statement, and scatter them in the next"}});
  }
  if (!std::has_single_bit(reduction.reduced)) {
    const std::string names =
        reduction.reduced != 0 ? names_of(context, reduction.reduced) : "none";
    scope.refuse({fmt::format("{} reduces exactly one index", reducer.name),
                  {reducer.place},
                  {fmt::format("this statement reduces {}", names)}});
  }
  const NamedIndex& index = context.indices[std::countr_zero(reduction.reduced)];
  if (index.range->extent == 0 && !reduction.keeps_best && !index.ragged) {
    scope.refuse(
        {fmt::format("{} has no winner, since index {} is empty", reducer.name, index.name),
         {index.place},
         {fmt::format("its range is {}", scope.show(*index.range))}});
  }
}

/// The indices that stand bare exactly once in the target.
IndexMask determined_indices(const Context& context) {
  IndexMask bare = 0;
  IndexMask repeated = 0;
  for (const Slot& slot : context.target().slots) {
    if (slot.bare < 0) continue;
    repeated |= bare & mask_of(slot.bare);
    bare |= mask_of(slot.bare);
  }
  return bare & ~repeated;
}

void require_determined(const Context& context, const Node& finaliser) {
  const IndexMask loose = indices_in(context, finaliser) & ~determined_indices(context);
  if (loose == 0) return;
  context.scope.refuse(
      {fmt::format("the finaliser cannot use {}", names_of(context, loose)),
       {finaliser.place},
       {"it runs once for each element, after the reduction",
        "it may use _, and the indices that stand bare exactly once in the target"}});
}

void require_no_draw(const Context& context, IndexMask reduced) {
  const Node* draw = draw_in_body(context.text);
  if (draw == nullptr) return;
  context.scope.refuse(
      {fmt::format("{} draws once for each element of {}, but the statement reduces {}", draw->name,
                   context.text.target.name, names_of(context, reduced)),
       {draw->place},
       {fmt::format("to draw after the reduction, write a finaliser: |> _ + {}",
                    context.text_of(*draw)),
        "to draw for each term, make the terms in an earlier statement"}});
}

}  // namespace

Reduction reduction_of(Context& context) {
  Reduction reduction;
  if (context.text.reducer) reduction = reduction_named(context.scope, *context.text.reducer);
  for (int n = 0; n < std::ssize(context.indices); ++n) reduction.reduced |= mask_of(n);
  for (const Slot& slot : context.target().slots) {
    reduction.reduced &= ~indices_of(context, slot);
    const bool scatters = !slot.affine || slot.affine->terms.size() > 1 || slot.edge != Edge::None;
    if (scatters && reduction.scatter == nullptr) reduction.scatter = &slot;
  }
  set_types(context, reduction);
  return reduction;
}

bool repeats_index_of_finaliser(const Context& context, const Slot& slot) {
  if (slot.bare >= 0 || !slot.affine || slot.affine->terms.size() != 1) return false;
  return std::ranges::any_of(context.text.finalisers, [&](const Node& finaliser) {
    return (indices_in(context, finaliser) & indices_of(context, slot)) != 0;
  });
}

void require_sound(const Context& context, const Reduction& reduction) {
  for (const Node& finaliser : context.text.finalisers) require_determined(context, finaliser);
  if (reduction.reduced != 0) require_no_draw(context, reduction.reduced);
  if (reduction.finds_position() || reduction.keeps_best) require_one_winner(context, reduction);
  if (reduction.reducer == Reducer::Sum) {
    require_whole_terms(context, reduction.reduced & ~indices_in(context, context.text.target));
  }
}

}  // namespace ricci::ir::binder
