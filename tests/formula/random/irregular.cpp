#include "formula/random/irregular.hpp"

#include <fmt/format.h>

#include "formula/random/shared.hpp"

namespace ricci::test {
namespace {

std::string new_read(Draft& draft, Kind kind, const Indices& indices) {
  return read_new(draft, kind, bare(draft.dice.shuffled(indices))).text;
}

/// Adds the statements that the bounds need, and gives the range of `entry` for each `row`.
std::string bounds_for(Draft& draft, const Index& row, const Index& entry) {
  const auto [first, extent] = entry.range;
  const std::string noise =
      fmt::format("abs(i64({}) + {})", new_read(draft, Kind::Integer, {row}), row.name);
  const std::int64_t base = draft.result.base;
  std::string& text = draft.result.text;
  std::string pattern;
  switch (draft.dice.between(0, 4)) {
    case 0:
      text += fmt::format("P[{0}] := min(P[pad({0}-1)] + {1} % 5, {2})\n", row.name, noise, extent);
      pattern = "P[pad({0}-1)] + {1}:P[{0}] + {2}";
      break;
    case 1:
      text += fmt::format("P[{0}] := 7{1} % {2}; Q[{0}] := min(P[{0}] + {1} % 9 - 2, {3})\n",
                          row.name, noise, extent + 1, extent);
      pattern = "P[{0}] + {1}:Q[{0}] + {2}";
      break;
    case 2:
      text += fmt::format("P[{}] := 5{} % {}\n", row.name, noise, extent + 1);
      pattern = draft.dice.pick({"{1}:P[{0}] + {2}", "P[{0}] + {1}:{3}"});
      break;
    default:
      text += fmt::format("P[{}] := {}\n", row.name, noise);
      pattern = draft.dice.pick({"max({0} - 2, {1}):min({0} + 3, {3})", "{1}:min({0}, {3})"});
  }
  return fmt::format(fmt::runtime("({4} in " + pattern + ")"), row.name, first, first - base,
                     first + extent - base, entry.name);
}

}  // namespace

void ragged(Draft& draft) {
  keep_values_exact(draft);
  Dice& dice = draft.dice;
  const Indices all = draft.add_indices(count_between(draft, 2, 3), kManyElements);
  const Index& row = all[0];
  const Index& entry = all[1];
  const Indices rest(all.begin() + 2, all.end());
  const std::string range = bounds_for(draft, row, entry);
  const std::string body = fmt::format(
      "{} * sign({}) * sign(P[{}] + 1)", new_read(draft, Kind::Float, Indices{entry} + rest),
      new_read(draft, Kind::Float, dice.percent(80) ? Indices{row} : Indices{row, entry}),
      row.name);
  std::vector<std::string> subscripts = names_of(rest);
  switch (dice.between(0, 5)) {
    case 0:
      subscripts.push_back(entry.name);
      break;
    case 1:
      subscripts.push_back(fmt::format("{} % 3 + {}", entry.name, draft.result.base));
      break;
    case 2:
      break;
    default:
      subscripts.push_back(row.name);
  }
  draft.targets = {"R"};
  draft.result.text += fmt::format("({}) {} := {} {} {}\n", dice.pick({"+", "+", "max"}),
                                   at("R", dice.shuffled(subscripts)), body,
                                   dice.percent(20) ? "if " + entry.name + " % 4 != 1" : "", range);
}

void complex_numbers(Draft& draft) {
  keep_values_exact(draft);
  Dice& dice = draft.dice;
  const Indices all = draft.add_indices(count_between(draft, 2, 3), kManyElements / 4);
  const Indices kept(all.begin() + 1, all.end());
  const auto value = [&](const Indices& indices) { return new_read(draft, Kind::Float, indices); };
  const std::string z = at("Z", names_of(all));
  const std::string s = at("S", names_of(kept));
  std::string& text = draft.result.text;
  text = fmt::format("{} := complex(f32({}), f32({}))\n", z, value(all), value({all[0]}));
  const std::string turn = fmt::format("(sign({}) - im)", value(kept));
  text += fmt::format(fmt::runtime(dice.pick({"{0} := {1} * {2}\n", "{0} := conj({1}) |> _ * {2}\n",
                                              "{0} := {1} if real({1}) > 0; {0} = {0} * {2}\n",
                                              "{0} := {1}; {0} -= {1} * {2} |> im * _\n"})),
                      s, z, turn);
  text += fmt::format("{} := real({}) - 2imag({})\n", at("R", names_of(kept)), s, s);
  draft.targets = {"R"};
}

void tables(Draft& draft) {
  keep_values_exact(draft);
  Dice& dice = draft.dice;
  const Indices all = draft.add_indices(count_between(draft, 3, 4), kManyElements / 4);
  const Index& row = all[0];
  const Index& column = all[1];
  const Index& depth = all[2];
  const Indices batch(all.begin() + 3, all.end());
  const auto over = [&](const char* name, const Indices& own) {
    return at(name, names_of(batch + own));
  };
  const std::string table = over("T", {row, column});
  std::string& text = draft.result.text;
  text = fmt::format("{} := sign({}) * {} |> clip(_, -9, 9)\n", table,
                     new_read(draft, Kind::Float, batch + Indices{row, depth}),
                     new_read(draft, Kind::Float, {column, depth}));
  text += fmt::format("(max) {} := {}\n", over("M", {row}), table);
  text += fmt::format("({}) {} := ({} - {}) {}\n", dice.pick({"+", "min"}), over("C", {column}),
                      table, over("M", {row}), dice.pick({"", "|> _ + 1"}));
  std::vector<std::string> picked = names_of(batch + Indices{row});
  picked.push_back(fmt::format("pad({})", new_read(draft, Kind::Integer, {row})));
  text += fmt::format("{} := {}\n", over("G", {row}), at("T", picked));
  draft.targets = {"C", "G"};
}

}  // namespace ricci::test
