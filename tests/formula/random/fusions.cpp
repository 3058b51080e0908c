#include "formula/random/fusions.hpp"

#include "formula/random/expressions.hpp"
#include "formula/random/shared.hpp"

namespace ricci::test {
namespace {

/// Emits `statement` and reads its target.
Term computed(Draft& draft, const Statement& statement) {
  return read(emit(draft, statement), statement.target);
}

}  // namespace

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

}  // namespace ricci::test
