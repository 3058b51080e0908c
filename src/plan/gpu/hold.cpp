#include "plan/gpu/hold.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "core/check.hpp"
#include "plan/fusion/rules.hpp"
#include "plan/gpu/scheduler.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"

namespace ricci::plan::gpu {
namespace {

/// The second cache of a small GPU.
constexpr std::int64_t kCacheBytes = 4 << 20;

bool is_cheaper_inlined(const ir::Program& program, const ir::Statement& map) {
  /// A core runs about so many instructions while it moves one element.
  constexpr double kInstructionsPerElement = 40;
  const double elements = count_points(map, all_indices(map));
  double moved_by_map = 0;
  for (const ir::ExprPtr& read : reads_of(map)) {
    moved_by_map += count_points(map, ir::indices_of(read->access)) / elements;
  }
  double uses = 0;
  for (const ir::Statement& reader : program.statements) {
    for (const ir::ExprPtr& read : reads_of(reader)) {
      if (read->access.tensor != map.target.tensor) continue;
      uses += count_points(reader, all_indices(reader)) / elements;
    }
  }
  const double once = moved_by_map + total_cost(map.body) / kInstructionsPerElement;
  return uses * once <= once + 1 + uses;
}

struct Kernel {
  /// Positions in the program, ascending.
  std::vector<int> statements;
  Nest nest;
};

class Holding {
 public:
  Holding(ir::Program& program, const Target& target)
      : program_(program), target_(target), rules_(program, kCacheBytes) {}

  /// Goes backwards, so that the readers of a statement have their kernels when its turn comes.
  std::vector<Nest> run() {
    std::map<int, std::set<int>> readers;
    for (int position = static_cast<int>(program_.statements.size()); position-- > 0;) {
      const ir::Statement& statement = program_.statements[position];
      Nest alone = schedule_alone(program_.tensors, statement, target_);
      std::set<int> homes = readers[statement.target.tensor];
      if (!try_holding(position, homes, alone.cycles)) {
        homes = {static_cast<int>(kernels_.size())};
        kernels_.push_back({{position}, std::move(alone)});
      }
      for (const ir::ExprPtr& read : reads_of(statement))
        readers[read->access.tensor].insert(homes.begin(), homes.end());
    }
    std::vector<Nest> nests;
    for (; !kernels_.empty(); kernels_.pop_back()) nests.push_back(std::move(kernels_.back().nest));
    return nests;
  }

 private:
  std::optional<Kernel> grown(const Kernel& kernel, int position) const {
    if (!rules_.can_join(position, kernel.statements)) return {};
    std::vector<int> positions = {position};
    positions.insert(positions.end(), kernel.statements.begin(), kernel.statements.end());
    std::vector<ir::Statement> statements;
    statements.reserve(positions.size());
    for (const int each : positions) statements.push_back(program_.statements[each]);
    std::optional<Nest> nest = schedule(program_.tensors, statements, target_);
    if (!nest) return {};
    return Kernel{std::move(positions), std::move(*nest)};
  }

  bool try_holding(int position, const std::set<int>& homes, double own_cycles) {
    if (!rules_.may_hold(position, homes.size())) return false;
    // Even one kernel may compute it in several places.
    if (rules_.needs_same_bits(position)) {
      if (!rules_.can_fix_order(position)) return false;
      program_.statements[position].has_fixed_order = true;
    }
    // Kernels that are not worth it are given up before the rest are planned.
    double budget = own_cycles;
    for (const int home : homes) budget += kernels_[home].nest.cycles;
    budget *= rules_.allowance(position, kCacheBytes);
    std::map<int, Kernel> changed;
    for (const int home : homes) {
      std::optional<Kernel> kernel = grown(kernels_[home], position);
      if (!kernel || (budget -= kernel->nest.cycles) < 0) return false;
      changed.emplace(home, std::move(*kernel));
    }
    for (auto& [home, kernel] : changed) kernels_[home] = std::move(kernel);
    return true;
  }

  ir::Program& program_;
  const Target& target_;
  FusionRules rules_;
  std::vector<Kernel> kernels_;
};

}  // namespace

ir::Program recompute_maps(ir::Program program) {
  const std::vector<bool> is_intermediate = find_intermediates(program);
  std::vector<int> chosen;
  for (const ir::Statement& statement : program.statements) {
    const int tensor = statement.target.tensor;
    if (is_intermediate[tensor] && !reduces(statement) && is_cheaper_inlined(program, statement))
      chosen.push_back(tensor);
  }
  return chosen.empty() ? program : inline_maps(std::move(program), chosen);
}

std::vector<Nest> fuse(ir::Program program, const Target& target) {
  return Holding(program, target).run();
}

Nest schedule_alone(const std::vector<ir::TensorInfo>& tensors, const ir::Statement& statement,
                    const Target& target) {
  std::optional<Nest> nest = schedule(tensors, {statement}, target);
  if (!nest) broken("a statement on its own fits any GPU");
  return std::move(*nest);
}

}  // namespace ricci::plan::gpu
