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

std::optional<Kernel> kernel_of(std::optional<Nest> linked, const Target& target,
                                const std::vector<int>& stored = {}) {
  if (!linked || !std::ranges::all_of(stored, [&](int row) { return store_row(*linked, row); }))
    return {};
  std::optional<Nest> nest = schedule(*linked, target);
  if (!nest) return {};
  return Kernel{std::move(*linked), std::move(*nest)};
}

/// Rows that several stages read are loaded once, unless that seems far slower.
std::optional<Kernel> best_kernel(const std::vector<ir::TensorInfo>& tensors,
                                  const std::vector<ir::Statement>& statements,
                                  const std::vector<int>& stored, const Target& target) {
  std::optional<Kernel> plain = kernel_of(link(tensors, statements), target, stored);
  if (!plain) return {};
  std::optional<Kernel> holding = kernel_of(link_holding_rows(tensors, statements), target, stored);
  const bool holds = holding && holding->nest.cycles <=
                                    Machine(target).costs.doubt_of_rereading * plain->nest.cycles;
  return holds ? holding : plain;
}

struct Home {
  /// Positions in the program, ascending.
  std::vector<int> statements;
  Kernel kernel;
  /// The tensors that it holds and stores too.
  std::vector<int> stored = {};
};

/// The kernels that take in one more statement, by number, and how much longer they then take.
struct Growth {
  std::map<int, Home> homes = {};
  double cycles = 0;
};

class Holding {
 public:
  Holding(ir::Program& program, const Target& target)
      : program_(program),
        target_(target),
        rules_(program, kCacheBytes),
        is_defined_(find_definitions(program)) {}

  /// Goes backwards, so that the readers of a statement have their kernels when its turn comes.
  std::vector<Kernel> run() {
    std::map<int, std::set<int>> readers;
    for (int position = static_cast<int>(program_.statements.size()); position-- > 0;) {
      const ir::Statement& statement = program_.statements[position];
      Kernel alone = schedule_alone(program_.tensors, statement, target_);
      std::set<int> homes = readers[statement.target.tensor];
      std::optional<Growth> growth = held_by_all(position, homes, alone.nest.cycles);
      // A large table is held for the sake of memory, whatever that costs.
      if (!growth || (homes.size() > 1 && rules_.allowance(position, kCacheBytes) < 2)) {
        const double limit = growth ? growth->cycles : alone.nest.cycles;
        if (auto once = stored_by_first(position, homes); once && once->cycles < limit)
          growth = std::move(once);
      }
      homes.clear();
      if (growth) {
        for (auto& [number, home] : growth->homes) {
          kernels_[number] = std::move(home);
          homes.insert(number);
        }
      } else {
        homes.insert(static_cast<int>(kernels_.size()));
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
  std::optional<Home> grown(const Home& kernel, int position, bool is_stored) const {
    if (!rules_.can_join(position, kernel.statements)) return {};
    std::vector<int> positions = {position};
    positions.insert(positions.end(), kernel.statements.begin(), kernel.statements.end());
    std::vector<ir::Statement> statements;
    statements.reserve(positions.size());
    for (const int each : positions) statements.push_back(program_.statements[each]);
    std::vector<int> stored = kernel.stored;
    if (is_stored) stored.push_back(statements.front().target.tensor);
    std::optional<Kernel> larger = best_kernel(program_.tensors, statements, stored, target_);
    if (!larger) return {};
    return Home{std::move(positions), std::move(*larger), std::move(stored)};
  }

  std::optional<Growth> held_by_all(int position, const std::set<int>& homes, double own_cycles) {
    if (!rules_.may_hold(position, homes.size())) return {};
    // Even one kernel may compute it in several places.
    if (rules_.needs_same_bits(position)) {
      if (!rules_.can_fix_order(position)) return {};
      program_.statements[position].has_fixed_order = true;
    }
    // Kernels that are not worth it are given up before the rest are planned.
    double before = 0;
    for (const int home : homes) before += kernels_[home].kernel.nest.cycles;
    const double budget = (before + own_cycles) * rules_.allowance(position, kCacheBytes);
    Growth growth;
    for (const int home : homes) {
      std::optional<Home> kernel = grown(kernels_[home], position, false);
      if (!kernel || (growth.cycles += kernel->kernel.nest.cycles) > budget) return {};
      growth.homes.emplace(home, std::move(*kernel));
    }
    growth.cycles -= before;
    return growth;
  }

  /// As with the mean of each row, which the gradient of a norm needs again.
  std::optional<Growth> stored_by_first(int position, const std::set<int>& homes) const {
    const ir::Statement& statement = program_.statements[position];
    if (homes.empty() || !is_defined_[statement.target.tensor] || !reduces(statement) ||
        statement.check())
      return {};
    const int first = *homes.rbegin();
    std::optional<Home> home = grown(kernels_[first], position, true);
    if (!home) return {};
    const double cycles = home->kernel.nest.cycles - kernels_[first].kernel.nest.cycles;
    return Growth{{{first, std::move(*home)}}, cycles};
  }

  ir::Program& program_;
  const Target& target_;
  FusionRules rules_;
  /// By tensor, whether it would be an intermediate, were it no result.
  std::vector<bool> is_defined_;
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
