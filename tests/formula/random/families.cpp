#include "formula/random/families.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "formula/random/expressions.hpp"
#include "formula/random/statement.hpp"

namespace ricci::test {
namespace {

/// Domains large enough for threads and for several blocks, which `reference` still runs quickly.
constexpr double kManyElements = 1.5e5;
constexpr double kManyPoints = 2e6;

int count_between(Draft& draft, int low, int high) {
  return static_cast<int>(draft.dice.between(low, high));
}

Term operand(Draft& draft, const Indices& indices, int percent_odd = 0) {
  const Indices order = draft.dice.percent(50) ? indices : draft.dice.shuffled(indices);
  return read_new(draft, draft.usual_kind(), random_subscripts(draft, order, percent_odd));
}

/// Any further parts, for a statement whose target nothing relies on.
void emit_last(Draft& draft, Statement statement) {
  if (!statement.filter && draft.dice.percent(18)) {
    statement.filter = ExpressionMaker{draft, statement.indices}.condition(1);
  }
  if (statement.padding.empty() && statement.body.uses.pads && draft.dice.percent(25)) {
    statement.padding = "-1";
  }
  statement.percent_finalised = 30;
  statement.percent_in_place = 40;
  statement.is_last = true;
  emit(draft, std::move(statement));
}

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

/// What a pair of elements adds to a product or to a distance.
Term pairing(Draft& draft, const Term& a, const Term& b) {
  switch (draft.dice.between(0, 3)) {
    case 0:
      return piecewise("abs({0})", a - b);
    case 1:
      return square(a - b);
    case 2:
      return draft.dice.percent(50) ? a + b : piecewise("min({0}, {1})", a, b);
    default:
      return ExpressionMaker{draft, {}}.function_of(a) * b;
  }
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
      pool.padding = "-inf";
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

/// Statements that read and write each other's targets at random.
void chain(Draft& draft) {
  Dice& dice = draft.dice;
  const Indices all = draft.add_indices(count_between(draft, 1, 4), kManyElements / 2);
  std::vector<Variable*> made;
  for (int left = count_between(draft, 2, 5); left > 0; --left) {
    const Indices used = dice.percent(50) ? all : dice.some(all, 75);
    const ExpressionMaker maker{draft, used, 10, 70};
    Variable* existing = !made.empty() && dice.percent(20) ? dice.pick(made) : nullptr;
    const Kind kind = existing != nullptr ? existing->values.kind : draft.usual_kind();
    Statement statement{used, {}, maker.completed(maker.any(kind, count_between(draft, 1, 2)))};
    statement.target = existing != nullptr ? fitted(draft, *existing, used, 15)
                                           : random_subscripts(draft, dice.some(used, 80), 6);
    statement.existing = existing;
    if (dice.percent(45)) statement.reducer = random_reducer(draft);
    if (dice.percent(12)) statement.filter = maker.condition(0);
    statement.percent_finalised = 15;
    statement.percent_in_place = 12;
    made.push_back(&emit(draft, statement));
    draft.pool.insert(draft.pool.end(), 2, made.back());
  }
}

/// Emits `statement` and reads its target.
Term computed(Draft& draft, const Statement& statement) {
  return read(emit(draft, statement), statement.target);
}

/// Softmax and the norms: rows are reduced, and read again.
void rows(Draft& draft) {
  Dice& dice = draft.dice;
  const Indices all = draft.add_indices(dice.pick({1, 2, 2, 2, 3, 3, 4}), kManyElements);
  Indices outer = dice.percent(60) ? all : dice.shuffled(all);
  outer.resize(outer.size() - (outer.size() > 2 && dice.percent(30) ? 2 : 1));
  Term x = read_new(draft, Kind::Float, bare(all));
  if (dice.percent(30))
    x = computed(draft, {all, bare(all), x + operand(draft, dice.some(all, 60))});
  x = x.values.bound > 100 ? piecewise("clip({0}, -9, 9)", x) : x;
  const auto per_row = [&](const char* reducer, const Term& body) {
    Term value = computed(draft, {all, bare(outer), body, reducer});
    // An empty row has no element that could read its identity.
    value.values.wild = false;
    return value;
  };
  Term y;
  if (dice.percent(25)) {
    y = exponential(x - per_row("logsumexp", x));
  } else if (dice.percent(45)) {
    Term weight = exponential(x - per_row("max", x));
    if (dice.percent(50)) weight = computed(draft, {all, bare(all), weight});
    y = quotient(weight, per_row("+", weight), 2);
  } else {
    const Term centred = dice.percent(60) ? x - per_row("mean", x) : x;
    const Term scale = smooth("rsqrt(abs({0}) + 0.5)", per_row("mean", square(centred)));
    y = centred * scale * operand(draft, {all.back()});
  }
  emit_last(draft, {all, bare(dice.percent(80) ? all : dice.some(all, 50)), y});
}

/// A matrix of distances or products that goes straight into a reducer.
void distances(Draft& draft) {
  Dice& dice = draft.dice;
  const Indices all = draft.add_indices(dice.pick({3, 3, 4}), kManyPoints / 2);
  const Indices batch(all.begin() + 3, all.end());
  const Indices pairs = batch + Indices{all[0], all[1]};
  const Term a = operand(draft, batch + Indices{all[0], all[2]}, 4);
  const Term b = operand(draft, batch + Indices{all[1], all[2]}, 4);
  Statement first{all, bare(pairs), dice.percent(25) ? a * b : pairing(draft, a, b)};
  first.percent_finalised = 25;
  Term distance = computed(draft, first);
  if (dice.percent(35)) distance = ExpressionMaker{draft, {}}.function_of(distance);
  if (dice.percent(30)) distance = distance * operand(draft, {all[1]});
  const Indices kept = batch + Indices{all[dice.percent(75) ? 0 : 1]};
  const std::string reducer = dice.percent(40) ? "argmin" : random_reducer(draft);
  const Statement second{pairs, bare(dice.percent(88) ? kept : batch), distance, reducer};
  if (dice.percent(65)) return emit_last(draft, second);
  const Term nearest = computed(draft, second);
  emit_last(draft, {pairs, bare(dice.some(pairs, 60)), nearest + operand(draft, kept)});
}

void attention(Draft& draft) {
  Dice& dice = draft.dice;
  const Indices all = draft.add_indices(dice.pick({3, 3, 4, 5}), kManyPoints / 4);
  const Indices heads(all.begin() + 3, all.end());
  const Indices query = heads + Indices{all[0]};
  const Indices key = heads + Indices{all[1]};
  const Indices pairs = query + Indices{all[1]};
  const Indices width = {
      draft.add_index({all[2].range.first, dice.between(1, all[2].range.extent + 2)})};
  const auto real = [&](const Indices& indices) {
    return read_new(draft, Kind::Float, bare(dice.percent(60) ? indices : dice.shuffled(indices)));
  };
  const Term q = real(query + Indices{all[2]});
  Statement scores{all, bare(pairs), q * real(key + Indices{all[2]})};
  if (dice.percent(40)) scores.mask = ExpressionMaker{draft, {all[0], all[1]}}.condition(0);
  const Term score = computed(draft, scores);
  const bool splits = dice.percent(25);
  const Term top = computed(draft, {pairs, bare(query), score, splits ? "max" : "logsumexp"});
  Term weight = exponential(score - top);
  weight.values.wild = false;
  if (splits) weight = quotient(weight, computed(draft, {pairs, bare(query), weight}), 2);
  if (dice.percent(25)) weight = computed(draft, {pairs, bare(pairs), weight});
  const Statement output{pairs + width, bare(query + width), weight * real(key + width)};
  if (dice.percent(40)) return emit_last(draft, output);
  emit(draft, output);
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
};

}  // namespace

std::span<const Family> families() { return kFamilies; }

Case generate(const Family& family, std::uint64_t seed) {
  Draft draft(seed * std::size(kFamilies) + (&family - kFamilies));
  family.write(draft);
  return std::move(draft).finish();
}

}  // namespace ricci::test
