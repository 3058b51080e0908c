#include "plan/cpu/fuse.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "plan/cpu/link_stages.hpp"
#include "plan/cpu/riders.hpp"
#include "plan/cpu/schedule.hpp"
#include "plan/fusion/rules.hpp"
#include "plan/passes/edit.hpp"

namespace ricci::plan {
namespace {

constexpr double kAlwaysFits = 64 << 20;
/// What a byte that is not stored may cost, beyond the doubt in the estimates.
constexpr double kMostCyclesForByte = 1.5;
constexpr double kDoubt = 1.05;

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
      if (!try_holding(position, homes, alone.nest.cycles)) {
        homes = {try_as_further_result(position, alone.nest.cycles)};
        if (*homes.begin() < 0) {
          homes = {static_cast<int>(groups_.size())};
          groups_.push_back(std::move(alone));
        }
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

  /// What must be stored may still be computed in a later kernel, up to that of its first reader,
  /// which pays where the two read the same memory. Gives that kernel's group, or -1.
  int try_as_further_result(int position, double own_cycles) {
    const ir::Statement& statement = program_.statements[position];
    const ir::TensorInfo& result = program_.tensors[statement.target.tensor];
    if (result.is_rewritten || result.alias_group >= 0 || !makes_whole_target(statement, result))
      return -1;
    const std::set<int>& homes = readers_[statement.target.tensor];
    const int first_reader = homes.empty() ? -1 : *homes.rbegin();
    constexpr int kNearest = 8;
    const int count = static_cast<int>(groups_.size());
    for (int host = std::max(first_reader, 0); host < count; ++host) {
      if (host != first_reader && host < count - kNearest) continue;
      if (try_in(host, position, host == first_reader, own_cycles)) return host;
    }
    return -1;
  }

  bool try_in(int host, int position, bool is_read_there, double own_cycles) {
    const ir::Statement& statement = program_.statements[position];
    Group& group = groups_[host];
    const ir::Statement& root = program_.statements[group.statements.back()];
    const bool shares_intermediate =
        std::ranges::any_of(reads_of(statement), [&](const ir::ExprPtr& read) {
          return rules_.is_intermediate(read->access.tensor) &&
                 readers_[read->access.tensor].contains(host);
        });
    const bool shares_large =
        std::ranges::any_of(reads_of(statement), [&](const ir::ExprPtr& read) {
          const int tensor = read->access.tensor;
          return readers_[tensor].contains(host) && reuse_of(statement, read->access) <= 1 &&
                 bytes_of(program_.tensors[tensor]) > static_cast<double>(target_.l2_bytes);
        });
    // A launch tells by its root whether it changes an argument.
    if (root.scatters() || root.check() || (writes_argument(statement) && !writes_argument(root)) ||
        !rules_.can_join(position, group.statements)) {
      return false;
    }
    const bool are_maps = !reduces(statement) && !reduces(root);
    if (is_read_there ? !shares_intermediate && !shares_large && !are_maps
                      : statement.indices.empty() || !pair_indices(statement, root) ||
                            !(are_maps || is_long_sum(statement))) {
      return false;
    }
    if (is_read_there || are_maps) stored_.insert(position);
    if (!is_read_there) riders_.insert(position);
    Group grown = joined(position, group);
    // The intermediate then need not be computed twice, which neither estimate counts yet.
    const double most_slower = shares_intermediate && stored_.contains(position) ? 1.25 : 1;
    if (can_share_pieces(statement, grown.nest, static_cast<double>(target_.l2_bytes)) &&
        grown.nest.cycles < most_slower * (group.nest.cycles + own_cycles)) {
      group = std::move(grown);
      return true;
    }
    stored_.erase(position);
    riders_.erase(position);
    return false;
  }

  /// With the sums of a table's rows and those of its columns, each block would need all of it.
  bool can_share_pieces(const ir::Statement& statement, const Nest& nest, double most_bytes) const {
    return std::ranges::none_of(reads_of(statement), [&](const ir::ExprPtr& read) {
      const int tensor = read->access.tensor;
      return rules_.is_intermediate(tensor) && least_bytes_needed(nest, tensor) > most_bytes;
    });
  }

  bool writes_argument(const ir::Statement& statement) const {
    return program_.tensors[statement.target.tensor].argument >= 0;
  }

  /// Whether riding repays the kernel that adds up the parts.
  bool is_long_sum(const ir::Statement& sum) const {
    constexpr double kLeastTerms = 64;
    return !writes_argument(sum) && count_points(sum, reduced_indices(sum)) >= kLeastTerms &&
           4 * count_points(sum, all_indices(sum)) >= static_cast<double>(target_.l2_bytes);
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
      // A vast table is held whatever that costs, and so must come in pieces.
      if (!can_share_pieces(program_.statements[position], grown.back().nest, rules_.vast_bytes()))
        return false;
      stored += groups_[home].nest.cycles;
      held += grown.back().nest.cycles;
    }
    const int tensor = program_.statements[position].target.tensor;
    const auto needs_all = [&](const Group& group) {
      return least_bytes_needed(group.nest, tensor) >= bytes_of(program_.tensors[tensor]);
    };
    if (std::isinf(held)) return false;
    const bool saves_memory = std::ranges::none_of(grown, needs_all);
    const double allowance = rules_.allowance(position, target_.l2_bytes, saves_memory);
    if (held > allowance * stored) return false;
    // A factor on a reader as heavy as a convolution would be a high price for little memory.
    const double dearest = kMostCyclesForByte * bytes_of(program_.tensors[tensor]);
    if (std::isfinite(allowance) && held > kDoubt * stored + dearest) return false;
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
