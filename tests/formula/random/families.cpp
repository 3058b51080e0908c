#include "formula/random/families.hpp"

#include <algorithm>
#include <utility>

#include "formula/random/expressions.hpp"
#include "formula/random/fusions.hpp"
#include "formula/random/irregular.hpp"
#include "formula/random/orders.hpp"
#include "formula/random/shared.hpp"

namespace ricci::test {
namespace {

Statement random_statement(const ExpressionMaker& maker, Subscripts target, Kind kind) {
  const Term body = maker.completed(maker.any(kind, count_between(maker.draft, 0, 3)));
  return {maker.indices, std::move(target), body, random_reducer(maker.draft)};
}

void elementwise(Draft& draft) {
  const Indices all = draft.add_indices(count_between(draft, 0, 5), kManyElements);
  const Subscripts target = bare(draft.dice.percent(60) ? all : draft.dice.shuffled(all));
  Statement statement = random_statement({draft, all}, target, draft.usual_kind());
  if (draft.dice.percent(85)) statement.reducer = "+";
  emit_last(draft, statement);
}

void reduction(Draft& draft) {
  const Indices all = draft.add_indices(count_between(draft, 1, 4), 2 * kManyElements);
  Indices kept = draft.dice.some(all, 55);
  if (kept.size() == all.size()) kept.pop_back();
  Statement statement = draft.dice.percent(40)
                            ? Statement{all, bare(kept), operand(draft, all), random_reducer(draft)}
                            : random_statement({draft, all}, bare(kept), draft.usual_kind());
  emit_last(draft, statement);
}

void scatter(Draft& draft) {
  const Indices all = draft.add_indices(count_between(draft, 1, 3), kManyElements);
  const Subscripts target = random_subscripts(draft, draft.dice.some(all, 85), 65);
  emit_last(draft, random_statement({draft, all, 25}, target, draft.usual_kind()));
}

/// Two operands with rows, columns, a shared depth and perhaps a batch.
void contraction(Draft& draft) {
  Dice& dice = draft.dice;
  const Indices all = draft.add_indices(dice.pick({3, 3, 3, 4, 4, 5, 6}), kManyPoints);
  std::vector<Indices> roles(4);
  for (std::size_t n = 0; n < all.size(); ++n) roles[n < 3 ? n : dice.bits() % 4].push_back(all[n]);
  const Indices depth = roles[2];
  const Term a = operand(draft, roles[3] + roles[0] + depth, 6);
  const Term b = operand(draft, roles[3] + depth + roles[1], 6);
  const Indices kept = roles[3] + roles[0] + roles[1];
  Statement statement{all, bare(dice.percent(60) ? kept : dice.shuffled(kept)), a * b};
  if (dice.percent(35)) statement.body = pairing(draft, a, b);
  if (dice.percent(30)) statement.reducer = random_reducer(draft);
  emit_last(draft, statement);
}

void many_factors(Draft& draft) {
  Dice& dice = draft.dice;
  const Indices all = draft.add_indices(count_between(draft, 3, 6), kManyPoints / 4);
  const bool is_chain = dice.percent(50);
  const ExpressionMaker maker{draft, all, 5};
  Term product = operand(draft, {all[0], all[1]});
  for (std::size_t n = 1; n + 1 < std::max<std::size_t>(all.size(), 4); ++n) {
    Indices used = is_chain ? Indices{all[n], all[(n + 1) % all.size()]} : dice.some(all, 40);
    used.resize(std::min<std::size_t>(used.size(), 3));
    const Term factor = operand(draft, used, 6);
    product = product * (dice.percent(12) ? maker.function_of(factor) : factor);
  }
  if (dice.percent(20)) product = draft.add_scalar(product.values.kind) * product;
  Indices kept =
      is_chain && dice.percent(70) ? Indices{all.front(), all.back()} : dice.some(all, 35);
  kept.resize(std::min<std::size_t>(kept.size(), 3));
  emit_last(draft, {all, bare(kept), product, dice.percent(88) ? "+" : random_reducer(draft)});
}

/// Convolutions, transposed ones and pools, with strides, dilations and edges.
void windows(Draft& draft) {
  Dice& dice = draft.dice;
  const int rank = dice.pick({1, 1, 2, 2, 2, 3});
  Indices all = draft.add_indices(rank + dice.pick({0, 1, 2, 2, 3}), kManyPoints / (8 << rank));
  const Indices places(all.begin(), all.begin() + rank);
  const auto extra = [&](int n) {
    return rank + n < std::ssize(all) ? Indices{all[rank + n]} : Indices{};
  };
  const Indices in = extra(0);
  const Indices out = extra(1);
  const Indices batch = extra(2);
  const bool has_edges = dice.percent(65);
  Indices taps;
  Subscripts shifted;
  for (const Index& place : places) {
    taps.push_back(
        draft.add_index({dice.pick({0, 0, -1}), dice.pick({1, 2, 3, 3, rank > 1 ? 4 : 19})}));
    const Subscript sum = affine(
        {{dice.pick({1, 1, 1, 2, 2, 3}), place}, {dice.pick({1, 1, 1, -1, 2}), taps.back()}}, 0);
    shifted.push_back(has_edges && dice.percent(85) ? with_edges(draft, sum) : sum);
  }
  const bool channels_last = dice.percent(40);
  const auto image = [&](const Indices& channels, Subscripts subscripts) {
    const Subscripts outer = bare(channels_last ? batch : batch + channels);
    subscripts.insert(subscripts.begin(), outer.begin(), outer.end());
    if (channels_last && !channels.empty()) subscripts.push_back(bare(channels[0]));
    return subscripts;
  };
  all = all + taps;
  const Kind kind = draft.usual_kind();
  const bool transposed = dice.percent(15);
  const Term x = read_new(draft, kind, image(in, transposed ? bare(places) : shifted));
  if (!transposed && dice.percent(20)) {
    Statement pool{all, image(in, bare(places)), x, dice.pick({"max", "max", "mean", "min", "+"})};
    if (pool.reducer == "max" && kind == Kind::Float) {
      if (x.uses.pads) pool.padding = "-inf";
      pool.body.values.wild = true;
      emit(draft, pool);
      return;
    }
    return emit_last(draft, pool);
  }
  if (!transposed && dice.percent(12)) {
    return emit_last(draft, {all, bare(out + in + taps), x * operand(draft, batch + out + places)});
  }
  const Term weight = operand(draft, out + in + taps);
  const Indices channels = out.empty() && dice.percent(60) ? in : out;
  emit_last(draft, {all, image(channels, transposed ? shifted : bare(places)), x * weight});
}

/// A weighted sum of neighbours of `source`, on axes that `indices` span.
Term neighbours(Draft& draft, const Variable& source, const Indices& indices) {
  Term sum = read(source, fitted(draft, source, indices, 0));
  for (int n = count_between(draft, 1, 4); n > 0; --n) {
    const Term next = read(source, fitted(draft, source, indices, 60));
    sum = draft.dice.percent(60) ? sum + next : sum - literal(2, Kind::Integer) * next;
  }
  return sum;
}

/// The axes of the indices, some of them with a halo.
std::vector<Range> with_halos(Draft& draft, const Indices& indices) {
  std::vector<Range> axes;
  for (const Index& index : indices) {
    const std::int64_t halo = draft.dice.pick({0, 0, 1, 2});
    axes.push_back({index.range.first - halo, index.range.extent + 2 * halo});
  }
  return axes;
}

void stencils(Draft& draft) {
  const Indices all = draft.add_indices(count_between(draft, 1, 3), kManyElements / 2);
  const Variable* source =
      &draft.add_input(draft.random_dtype(draft.usual_kind()), with_halos(draft, all));
  for (int passes = draft.dice.pick({0, 0, 1, 2}); passes > 0; --passes) {
    source = &emit(draft, {all, bare(all), neighbours(draft, *source, all)});
  }
  emit_last(draft, {all, bare(all), neighbours(draft, *source, all)});
}

/// A write in place that reads its own target, perhaps through another view.
void overlap(Draft& draft) {
  Dice& dice = draft.dice;
  Indices all = draft.add_indices(count_between(draft, 1, 3), kManyElements / 2);
  if (all[0].range.extent < 60 && all.size() < 3 && dice.percent(50)) {
    all.push_back(draft.add_index(all[0].range));
  }
  const Indices spanned = dice.percent(70) ? all : dice.some(all, 70);
  const Kind kind = draft.usual_kind();
  Variable& whole =
      draft.add_input(draft.random_dtype(kind),
                      dice.percent(40) ? with_halos(draft, spanned) : axes_of(bare(spanned)), true);
  Variable& alias = dice.percent(50) ? draft.add_alias(whole) : whole;
  Variable& target = dice.percent(50) ? whole : alias;
  draft.pool = {&whole, &alias};
  const ExpressionMaker maker{draft, all, 30, 85};
  Statement statement = random_statement(maker, fitted(draft, target, all, 15), kind);
  statement.existing = &target;
  if (dice.percent(70)) statement.reducer = "+";
  emit_last(draft, statement);
  if (target.inexact || dice.percent(60)) return;
  whole.values = alias.values = target.values;
  emit_last(draft, random_statement(maker, bare(dice.some(all, 70)), kind));
}

constexpr Family kFamilies[] = {
    {"elementwise", elementwise},
    {"reduction", reduction},
    {"scatter", scatter},
    {"contraction", contraction},
    {"many_factors", many_factors},
    {"windows", windows},
    {"stencils", stencils},
    {"overlap", overlap},
    {"chain", chain},
    {"rows", rows},
    {"distances", distances},
    {"attention", attention},
    {"recurrences", recurrences},
    {"best", best},
    {"ragged", ragged},
    {"complex_numbers", complex_numbers},
    {"tables", tables},
};

}  // namespace

std::span<const Family> families() { return kFamilies; }

Case generate(const Family& family, std::uint64_t seed, bool allows_f64) {
  Draft draft(seed * std::size(kFamilies) + (&family - kFamilies), allows_f64);
  family.write(draft);
  return std::move(draft).finish();
}

}  // namespace ricci::test
