#include "plan/cpu/fuse.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "plan/cpu/riders.hpp"
#include "plan/cpu/schedule.hpp"
#include "plan/fusion/rules.hpp"
#include "plan/passes/edit.hpp"

namespace ricci::plan {
namespace {

constexpr double kAlwaysFits = 64 << 20;

struct Group {
  /// Positions in the program, ascending.
  std::vector<int> statements;
  Nest nest;
};

class Fusion {
 public:
  Fusion(const ir::Program& program, const Target& target)
      : program_(program),
        target_(target),
        rules_(program, kAlwaysFits),
        readers_(program.tensors.size()) {}

  /// Goes backwards, so that the readers of a statement have their nests when its turn comes.
  std::vector<Nest> run() {
    for (int position = static_cast<int>(program_.statements.size()) - 1; position >= 0;
         --position) {
      const ir::Statement& statement = program_.statements[position];
      Group alone = group_of({position});
      std::set<int> homes = readers_[statement.target.tensor];
      if (const int host = try_riding(position, alone.nest.cycles); host >= 0) {
        homes = {host};
      } else if (!try_holding(position, homes, alone.nest.cycles)) {
        if (!try_storing_in_reader(position, alone.nest.cycles))
          groups_.push_back(std::move(alone));
        homes = {stored_.contains(position) ? *homes.rbegin()
                                            : static_cast<int>(groups_.size()) - 1};
      }
      for (const ir::ExprPtr& read : reads_of(statement)) {
        readers_[read->access.tensor].insert(homes.begin(), homes.end());
      }
    }
    std::vector<Nest> nests;
    for (Group& group : groups_) nests.push_back(std::move(group.nest));
    std::ranges::reverse(nests);
    return nests;
  }

 private:
  Group group_of(std::vector<int> positions) const {
    std::vector<ir::Statement> statements;
    Roles roles;
    for (const int position : positions) {
      const int number = static_cast<int>(statements.size());
      if (riders_.contains(position)) roles.riders.push_back(number);
      if (stored_.contains(position)) roles.stored.push_back(number);
      statements.push_back(program_.statements[position]);
    }
    return {std::move(positions),
            schedule(program_.tensors, std::move(statements), target_, roles)};
  }

  Group joined(int position, const Group& group) const {
    std::vector<int> positions = group.statements;
    positions.insert(positions.begin(), position);
    return group_of(std::move(positions));
  }

  /// A sum that nothing in the program reads may ride on a later map. Gives its group, or -1.
  int try_riding(int position, double own_cycles) {
    constexpr double kLeastTerms = 64;
    const ir::Statement& sum = program_.statements[position];
    const ir::TensorInfo& result = program_.tensors[sum.target.tensor];
    if (!readers_[sum.target.tensor].empty() || result.argument >= 0 || result.is_rewritten ||
        count_points(sum, reduced_indices(sum)) < kLeastTerms ||
        4 * count_points(sum, all_indices(sum)) < static_cast<double>(target_.l2_bytes)) {
      return -1;
    }
    for (int host = 0; host < std::ssize(groups_); ++host) {
      Group& group = groups_[host];
      const ir::Statement& map = program_.statements[group.statements.back()];
      if (!pair_indices(sum, map) || !rules_.can_join(position, group.statements)) continue;
      riders_.insert(position);
      if (Group grown = joined(position, group);
          grown.nest.cycles < group.nest.cycles + own_cycles) {
        group = std::move(grown);
        return host;
      }
      riders_.erase(position);
    }
    return -1;
  }

  /// What must be stored may still be computed in the kernel of its first reader, which pays where
  /// the two read the same intermediate.
  bool try_storing_in_reader(int position, double own_cycles) {
    const ir::Statement& statement = program_.statements[position];
    const std::set<int>& homes = readers_[statement.target.tensor];
    const ir::TensorInfo& result = program_.tensors[statement.target.tensor];
    if (homes.empty() || result.argument >= 0 || result.is_rewritten || statement.check ||
        !makes_whole_target(statement, result)) {
      return false;
    }
    Group& group = groups_[*homes.rbegin()];
    const auto is_shared = [&](const ir::ExprPtr& read) {
      return rules_.is_intermediate(read->access.tensor) &&
             readers_[read->access.tensor].contains(*homes.rbegin());
    };
    if (std::ranges::none_of(reads_of(statement), is_shared) ||
        program_.statements[group.statements.back()].scatters ||
        !rules_.can_join(position, group.statements)) {
      return false;
    }
    stored_.insert(position);
    Group grown = joined(position, group);
    // The intermediate then need not be computed twice, which neither estimate counts yet.
    constexpr double kMostSlower = 1.25;
    if (grown.nest.cycles > kMostSlower * (group.nest.cycles + own_cycles)) {
      stored_.erase(position);
      return false;
    }
    group = std::move(grown);
    return true;
  }

  bool try_holding(int position, const std::set<int>& homes, double own_cycles) {
    if (!rules_.may_hold(position, homes.size())) return false;
    if (homes.size() > 1 && rules_.needs_same_bits(position)) {
      if (!rules_.can_fix_order(position)) return false;
      program_.statements[position].has_fixed_order = true;
    }
    double stored = own_cycles;
    double held = 0;
    std::vector<Group> grown;
    for (const int home : homes) {
      if (!rules_.can_join(position, groups_[home].statements)) return false;
      grown.push_back(joined(position, groups_[home]));
      stored += groups_[home].nest.cycles;
      held += grown.back().nest.cycles;
    }
    if (std::isinf(held) || held > rules_.allowance(position, target_.l2_bytes) * stored)
      return false;
    auto next = grown.begin();
    for (const int home : homes) groups_[home] = std::move(*next++);
    return true;
  }

  ir::Program program_;
  const Target& target_;
  FusionRules rules_;
  /// For each tensor, the groups that read it.
  std::vector<std::set<int>> readers_;
  std::vector<Group> groups_;
  /// Positions in the program.
  std::set<int> riders_;
  std::set<int> stored_;
};

}  // namespace

std::vector<Nest> fuse(const ir::Program& program, const Target& target) {
  return Fusion(program, target).run();
}

}  // namespace ricci::plan
