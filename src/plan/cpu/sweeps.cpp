#include "plan/cpu/sweeps.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "plan/cpu/costs.hpp"
#include "plan/cpu/schedule.hpp"

namespace ricci::plan {
namespace {

/// Whether every piece has room for the tiles that were chosen for the longest.
bool fits(const Nest& nest, const SharedIndex& shared) {
  const std::vector<int> members = nest.members();
  for (std::size_t n = 0; n < members.size() && shared.shortest() < shared.longest(); ++n) {
    const int index = shared.indices[n];
    if (index >= 0 && nest.stages[members[n]].cuts[index].unit > shared.shortest()) return false;
  }
  return true;
}

}  // namespace

void cut_into(SharedIndex& shared, std::int64_t pieces) {
  constexpr std::int64_t kVector = 16;
  shared.pieces = std::clamp<std::int64_t>(pieces, 1, shared.extent);
  shared.unit = shared.extent >= 2 * kVector * shared.pieces ? kVector : 1;
}

std::optional<Nest> schedule_sweep(const std::vector<ir::TensorInfo>& tensors,
                                   std::vector<Stage> members, Sweep sweep, const Target& target) {
  std::vector<SharedIndex> all = sweep.tasks;
  all.insert(all.end(), sweep.blocks.begin(), sweep.blocks.end());
  for (std::size_t n = 0; n < members.size(); ++n) {
    const ir::Statement& statement = members[n].statement;
    Dims& box = members[n].box.emplace();
    for (const ir::Index& index : statement.indices) box.push_back(index.extent);
    for (const SharedIndex& shared : all) {
      if (shared.indices[n] >= 0) box[shared.indices[n]] = shared.longest();
    }
    for (const ir::Dimension& time : sweep.times) {
      if (const int index = index_on(statement.target, time.axes[n]); index >= 0) box[index] = 1;
    }
  }
  auto tasks = static_cast<double>(sweep.parts);
  double turns = 1 / tasks;
  double joining = 0;
  for (int n = 0; n < std::ssize(members); ++n) {
    const ir::Statement& statement = members[n].statement;
    if (!sweep.stores_parts(n, statement)) continue;
    joining += tasks * bytes_of(tensors[statement.target.tensor]) * costs_of(target).memory_byte;
  }
  for (const SharedIndex& shared : sweep.tasks) tasks *= static_cast<double>(shared.pieces);
  for (const SharedIndex& shared : sweep.blocks) turns *= static_cast<double>(shared.pieces);
  for (const ir::Dimension& time : sweep.times) turns *= static_cast<double>(time.steps);
  Nest nest = schedule(
      {.tensors = tensors, .stages = std::move(members), .sweep = std::move(sweep)}, target);
  nest.cycles = nest.cycles * turns * std::ceil(tasks / target.cores) + joining;
  if (!std::ranges::all_of(all, [&](const SharedIndex& shared) { return fits(nest, shared); }))
    return {};
  return nest;
}

Nest schedule_steps(const Steps& steps, const Target& target) {
  // Fewer points are over before a second thread has woken.
  constexpr double kPointsForTask = 1 << 15;
  Sweep sweep = {.times = steps.times, .skew = steps.skew};
  std::vector<Stage> members;
  double points = 0;
  for (const ir::Statement& statement : steps.program.statements) {
    members.push_back({.statement = statement, .is_stored = true});
    points += count_points(statement, all_indices(statement));
  }
  auto wanted =
      static_cast<std::int64_t>(std::clamp<double>(points / kPointsForTask, 1, target.cores));
  for (const ir::Dimension& free : steps.free) {
    SharedIndex& shared = sweep.tasks.emplace_back(SharedIndex{{}, free.steps});
    for (int n = 0; n < std::ssize(members); ++n) shared.indices.push_back(steps.index_of(n, free));
    cut_into(shared, wanted);
    wanted = divide_up(wanted, shared.pieces);
  }
  if (auto nest = schedule_sweep(steps.program.tensors, members, sweep, target))
    return *std::move(nest);
  // Pieces of one length always fit.
  for (SharedIndex& shared : sweep.tasks) {
    std::int64_t pieces = shared.pieces;
    while (pieces < 8 * shared.pieces && shared.extent % pieces != 0) ++pieces;
    shared.pieces = shared.extent % pieces == 0 ? pieces : 1;
    shared.unit = 1;
  }
  return schedule_sweep(steps.program.tensors, members, sweep, target).value();
}

}  // namespace ricci::plan
