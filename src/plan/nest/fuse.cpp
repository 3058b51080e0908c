#include "plan/nest/fuse.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "plan/nest/riders.hpp"
#include "plan/nest/schedule.hpp"
#include "plan/passes/edit.hpp"

namespace ricci::plan {
namespace {

/// These bound the time to plan and compile.
constexpr std::size_t kMostStatements = 12;
constexpr std::size_t kMostRecomputations = 4;

/// Of a sum that takes one term after another.
constexpr double kMostTermsInTurn = 4096;

bool rounds_by_order(const ir::Statement& statement) {
  const ir::Reducer reducer = statement.reducer;
  return reduces(statement) && is_float(statement.body->type) &&
         (reducer <= ir::Reducer::Product || reducer == ir::Reducer::LogSumExp);
}

/// For each tensor, whether floats that come from it are tested for equality, as a gradient does
/// to find the terms that a maximum came from.
std::vector<bool> find_compared(const ir::Program& program) {
  std::vector<bool> is_compared(program.tensors.size());
  const auto mark = [&](const std::vector<ir::ExprPtr>& nodes) {
    for (const ir::ExprPtr& node : nodes) {
      if (node->op == ir::Op::Read) is_compared[node->access.tensor] = true;
    }
  };
  for (auto each = program.statements.rbegin(); each != program.statements.rend(); ++each) {
    const std::vector<ir::ExprPtr> nodes = nodes_of(*each);
    if (is_compared[each->target.tensor]) mark(nodes);
    for (const ir::ExprPtr& node : nodes) {
      if (node->op == ir::Op::Equal && is_float(node->operands[0]->type))
        mark(ir::nodes_of({node}));
    }
  }
  return is_compared;
}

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
        is_intermediate_(find_intermediates(program)),
        is_compared_(find_compared(program)),
        readers_(program.tensors.size()) {
    for (int n = 0; n < std::ssize(program.tensors); ++n) {
      const ir::TensorInfo& tensor = program.tensors[n];
      if (tensor.argument >= 0 || std::ranges::count(program.results, n) > 0)
        visible_bytes_ += bytes_of(tensor);
    }
  }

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
        homes = {static_cast<int>(groups_.size())};
        groups_.push_back(std::move(alone));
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
    std::vector<int> riders;
    for (const int position : positions) {
      if (riders_.contains(position)) riders.push_back(static_cast<int>(statements.size()));
      statements.push_back(program_.statements[position]);
    }
    return {std::move(positions),
            schedule(program_.tensors, std::move(statements), target_, riders)};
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
      if (!pair_indices(sum, map) || !can_join(position, group)) continue;
      riders_.insert(position);
      std::vector<int> positions = group.statements;
      positions.insert(positions.begin(), position);
      if (Group grown = group_of(std::move(positions));
          grown.nest.cycles < group.nest.cycles + own_cycles) {
        group = std::move(grown);
        return host;
      }
      riders_.erase(position);
    }
    return -1;
  }

  bool can_join(int position, const Group& group) const {
    const std::vector<ir::ExprPtr> inputs = reads_of(program_.statements[position]);
    for (int later = position + 1; later <= group.statements.back(); ++later) {
      if (overwrites(program_.tensors, program_.statements[later], inputs)) return false;
    }
    return group.statements.size() < kMostStatements * (is_vast(position) ? 4 : 1);
  }

  /// Whether the target may well not fit in memory, though the arguments and results do.
  bool is_vast(int position) const {
    constexpr double kAlwaysFits = 64 << 20;
    const double bytes = bytes_of(program_.tensors[program_.statements[position].target.tensor]);
    return bytes > std::max(8 * visible_bytes_, kAlwaysFits);
  }

  /// How much slower holding a tensor may seem and still be chosen, for the memory that it saves.
  double allowance(const ir::Statement& statement) const {
    const double bytes = bytes_of(program_.tensors[statement.target.tensor]);
    if (4 * bytes <= static_cast<double>(target_.l2_bytes)) return 1.05;
    if (bytes > visible_bytes_) return 4;
    // Such as the exponentials of a softmax, which would add half to the memory of the call.
    return !reduces(statement) && 2.5 * bytes > visible_bytes_ ? 2 : 1.25;
  }

  bool try_holding(int position, const std::set<int>& homes, double own_cycles) {
    const int tensor = program_.statements[position].target.tensor;
    if (!is_intermediate_[tensor] ||
        homes.size() > kMostRecomputations * (is_vast(position) ? 4 : 1))
      return false;
    ir::Statement& statement = program_.statements[position];
    if (homes.size() > 1 && is_compared_[tensor] && rounds_by_order(statement)) {
      if (count_points(statement, reduced_indices(statement)) > kMostTermsInTurn) return false;
      statement.has_fixed_order = true;
    }
    double stored = own_cycles;
    double held = 0;
    std::vector<Group> grown;
    for (const int home : homes) {
      if (!can_join(position, groups_[home])) return false;
      std::vector<int> positions = groups_[home].statements;
      positions.insert(positions.begin(), position);
      grown.push_back(group_of(std::move(positions)));
      stored += groups_[home].nest.cycles;
      held += grown.back().nest.cycles;
    }
    if (!is_vast(position) && held > allowance(statement) * stored) return false;
    auto next = grown.begin();
    for (const int home : homes) groups_[home] = std::move(*next++);
    return true;
  }

  ir::Program program_;
  const Target& target_;
  std::vector<bool> is_intermediate_;
  std::vector<bool> is_compared_;
  /// For each tensor, the groups that read it.
  std::vector<std::set<int>> readers_;
  std::vector<Group> groups_;
  /// Positions in the program.
  std::set<int> riders_;
  double visible_bytes_ = 0;
};

}  // namespace

std::vector<Nest> fuse(const ir::Program& program, const Target& target) {
  return Fusion(program, target).run();
}

}  // namespace ricci::plan
