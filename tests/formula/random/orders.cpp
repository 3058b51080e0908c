#include "formula/random/orders.hpp"

#include <fmt/format.h>

#include <array>

#include "formula/random/shared.hpp"

namespace ricci::test {
namespace {

std::string range_of(const Draft& draft, const Index& index) {
  return fmt::format("({} in {}:{})", index.name, index.range.first,
                     index.range.last() + 1 - draft.result.base);
}

class Recurrence {
 public:
  explicit Recurrence(Draft& draft)
      : draft_(draft),
        dice_(draft.dice),
        all_(draft.add_indices(count_between(draft, 1, 3), kManyElements / 30)),
        count_(dice_.pick({1, 1, 2, 3})),
        axes_(dice_.shuffled(std::vector<int>{0, 1, 2})),
        signs_{dice_.pick({'-', '-', '+'}), dice_.pick({'-', '+'})} {
    std::erase_if(axes_, [&](int axis) { return axis >= std::ssize(all_); });
  }

  void write() {
    for (int number = 0; number < count_; ++number) {
      draft_.targets.push_back(name_of(number));
      const std::string target = at(name_of(number), names_of(all_));
      const std::string input = read_new(draft_, Kind::Float, bare(all_)).text;
      draft_.result.text += dice_.percent(30) ? reducing(number, target, input)
                                              : target + " := " + mapping(number, input);
      draft_.result.text += dice_.pick({"\n", "\n", " pad=0.75\n"});
    }
  }

 private:
  static std::string name_of(int number) { return fmt::format("H{}", number); }

  std::string earlier(int time) {
    return fmt::format("pad({}{}{})", all_[axes_[time]].name, signs_[time],
                       dice_.pick({1, 1, 1, 2}));
  }

  /// The subscripts of an element that is ready. Only an earlier step may be read sideways.
  std::vector<std::string> ready_element() {
    std::vector<std::string> subscripts = names_of(all_);
    const int time = axes_.size() > 1 && dice_.percent(20) ? 1 : 0;
    subscripts[axes_[time]] = earlier(time);
    if (time == 0 && axes_.size() > 1 && dice_.percent(35)) {
      std::string& other = subscripts[axes_.back()];
      other = fmt::format("{}({}{:+})", dice_.pick({"pad", "pad", "clamp", "mod", "reflect"}),
                          other, dice_.pick({-2, -1, 1}));
    }
    return subscripts;
  }

  std::string any_state() {
    return at(name_of(static_cast<int>(dice_.bits() % count_)), ready_element());
  }

  std::string mapping(int number, const std::string& input) {
    std::string state = any_state();
    if (number > 0)
      state = fmt::format("({} - {})", state, at(name_of(number - 1), names_of(all_)));
    if (count_ == 1 && dice_.percent(60)) {
      return fmt::format(
          fmt::runtime(dice_.pick({"{0} + {1}", "max({0}, {1})", "{1} - {0}",
                                   "{1} > 1 ? {1} : {0} + {1}", "sign({1}) * {0} + {1}"})),
          state, input);
    }
    return fmt::format(fmt::runtime(dice_.pick({"clip(max({0}, {2}) + {1}, -9, 9)",
                                                "clip({1} > 0 ? {0} + {1} : {1} - {2}, -9, 9)"})),
                       state, input, any_state());
  }

  /// Over a few earlier steps, or over another axis of the last one.
  std::string reducing(int number, const std::string& target, const std::string& input) {
    const Index& along = all_[axes_.back()];
    const bool is_filtered = axes_.size() == 1;
    const Index other = draft_.add_index(along.range);
    std::vector<std::string> subscripts = names_of(all_);
    subscripts[axes_[0]] = earlier(0);
    subscripts[axes_.back()] = other.name;
    const std::string gap =
        signs_[0] == '-' ? along.name + "-" + other.name : other.name + "-" + along.name;
    const std::string weight = read_new(draft_, Kind::Float, bare(Indices{other})).text;
    const std::string state = at(name_of((number + 1) % count_), subscripts);
    const std::string first = at(name_of(number), ready_element());
    return fmt::format("{} := {} * sign({}) {} |> clip({} + ({} > 0 ? _ : {}), -9, 9)", target,
                       state, weight,
                       is_filtered ? fmt::format("if 0 < {0} && {0} < 3", gap)
                                   : fmt::format("if {} % 16 == 0", other.name),
                       input, input, first);
  }

  Draft& draft_;
  Dice& dice_;
  Indices all_;
  int count_;
  /// Of the targets: the times first.
  std::vector<int> axes_;
  std::array<char, 2> signs_;
};

}  // namespace

void recurrences(Draft& draft) {
  keep_values_exact(draft);
  Recurrence(draft).write();
}

void best(Draft& draft) {
  keep_values_exact(draft);
  Dice& dice = draft.dice;
  const Indices all = draft.add_indices(count_between(draft, 1, 3), kManyElements / 4);
  const Index rank = draft.add_index(
      {draft.result.base, dice.between(0, all[0].range.extent) / dice.pick({1, 8})});
  Term body = read_new(draft, draft.usual_kind(), bare(dice.shuffled(all)));
  if (dice.percent(50)) body = body + read_new(draft, Kind::Integer, bare(Indices{all[0]}));
  const std::string filter =
      dice.percent(40) ? "if " + read_new(draft, Kind::Bool, bare(Indices{all.back()})).text : "";
  const Indices kept = dice.shuffled(Indices(all.begin() + 1, all.end()) + Indices{rank});
  draft.targets = {"B"};
  draft.result.text =
      fmt::format("({}) {} := {} {} {}\n", dice.pick({"kmin", "kmax", "argkmin", "argkmax"}),
                  at("B", names_of(kept)), body.text, filter, range_of(draft, rank));
}

}  // namespace ricci::test
