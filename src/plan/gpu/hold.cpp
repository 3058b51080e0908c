#include "plan/gpu/hold.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "core/check.hpp"
#include "plan/fusion/rules.hpp"
#include "plan/gpu/link.hpp"
#include "plan/gpu/machine.hpp"
#include "plan/gpu/scheduler.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"

namespace ricci::plan::gpu {
namespace {

/// The second cache of a small GPU.
constexpr std::int64_t kCacheBytes = 4 << 20;

bool is_cheaper_inlined(const ir::Program& program, const ir::Statement& map,
                        const GpuCosts& costs) {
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
  const double once = moved_by_map + total_cost(map.body) / costs.instructions_per_element;
  return uses * once <= once + 1 + uses;
}

std::optional<Kernel> kernel_of(std::optional<Nest> linked, const Target& target) {
  std::optional<Nest> nest = linked ? schedule(*linked, target) : std::nullopt;
  if (!linked || !nest) return {};
  return Kernel{std::move(*linked), std::move(*nest)};
}

/// Rows that several stages read are loaded once, unless that seems far slower.
std::optional<Kernel> best_kernel(const std::vector<ir::TensorInfo>& tensors,
                                  const std::vector<ir::Statement>& statements,
                                  const Target& target) {
  std::optional<Kernel> plain = kernel_of(link(tensors, statements), target);
  if (!plain) return {};
  std::optional<Kernel> holding = kernel_of(link_holding_rows(tensors, statements), target);
  const bool holds = holding && holding->nest.cycles <=
                                    Machine(target).costs.doubt_of_rereading * plain->nest.cycles;
  return holds ? holding : plain;
}

struct Home {
  /// Positions in the program, ascending.
  std::vector<int> statements;
  Kernel kernel;
};

class Holding {
 public:
  Holding(ir::Program& program, const Target& target)
      : program_(program), target_(target), rules_(program, kCacheBytes) {}

  /// Goes backwards, so that the readers of a statement have their kernels when its turn comes.
  std::vector<Kernel> run() {
    std::map<int, std::set<int>> readers;
    for (int position = static_cast<int>(program_.statements.size()); position-- > 0;) {
      const ir::Statement& statement = program_.statements[position];
      Kernel alone = schedule_alone(program_.tensors, statement, target_);
      std::set<int> homes = readers[statement.target.tensor];
      if (!try_holding(position, homes, alone.nest.cycles)) {
        homes = {static_cast<int>(kernels_.size())};
        kernels_.push_back({{position}, std::move(alone)});
      }
      for (const ir::ExprPtr& read : reads_of(statement))
        readers[read->access.tensor].insert(homes.begin(), homes.end());
    }
    std::vector<Kernel> kernels;
    for (; !kernels_.empty(); kernels_.pop_back())
      kernels.push_back(std::move(kernels_.back().kernel));
    return kernels;
  }

 private:
  std::optional<Home> grown(const Home& kernel, int position) const {
    if (!rules_.can_join(position, kernel.statements)) return {};
    std::vector<int> positions = {position};
    positions.insert(positions.end(), kernel.statements.begin(), kernel.statements.end());
    std::vector<ir::Statement> statements;
    statements.reserve(positions.size());
    for (const int each : positions) statements.push_back(program_.statements[each]);
    std::optional<Kernel> larger = best_kernel(program_.tensors, statements, target_);
    if (!larger) return {};
    return Home{std::move(positions), std::move(*larger)};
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
    for (const int home : homes) budget += kernels_[home].kernel.nest.cycles;
    budget *= rules_.allowance(position, kCacheBytes);
    std::map<int, Home> changed;
    for (const int home : homes) {
      std::optional<Home> kernel = grown(kernels_[home], position);
      if (!kernel || (budget -= kernel->kernel.nest.cycles) < 0) return false;
      changed.emplace(home, std::move(*kernel));
    }
    for (auto& [home, kernel] : changed) kernels_[home] = std::move(kernel);
    return true;
  }

  ir::Program& program_;
  const Target& target_;
  FusionRules rules_;
  std::vector<Home> kernels_;
};

}  // namespace

ir::Program recompute_maps(ir::Program program, const Target& target) {
  const std::vector<bool> is_intermediate = find_intermediates(program);
  std::vector<int> chosen;
  for (const ir::Statement& statement : program.statements) {
    const int tensor = statement.target.tensor;
    if (is_intermediate[tensor] && !reduces(statement) &&
        is_cheaper_inlined(program, statement, Machine(target).costs))
      chosen.push_back(tensor);
  }
  return chosen.empty() ? program : inline_maps(std::move(program), chosen);
}

std::vector<Kernel> fuse(ir::Program program, const Target& target) {
  return Holding(program, target).run();
}

Kernel schedule_alone(const std::vector<ir::TensorInfo>& tensors, const ir::Statement& statement,
                      const Target& target) {
  std::optional<Kernel> kernel = kernel_of(link(tensors, {statement}), target);
  if (!kernel) broken("a statement on its own fits any GPU");
  kernel->lone = statement;
  return std::move(*kernel);
}

}  // namespace ricci::plan::gpu
