#include "plan/gpu/scheduler.hpp"

#include <bit>
#include <limits>
#include <map>
#include <set>
#include <utility>

#include "ir/rewrite/edit.hpp"
#include "ir/rewrite/rewrite.hpp"
#include "plan/gpu/banks.hpp"
#include "plan/gpu/cost.hpp"
#include "plan/gpu/search.hpp"
#include "plan/gpu/settle.hpp"
#include "plan/gpu/windows.hpp"
#include "plan/passes/constraints.hpp"

namespace ricci::plan::gpu {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

std::set<int> stored_tensors(const Nest& nest) {
  std::set<int> tensors = {nest.stages[0].statement.target.tensor};
  const auto add = [&](const ir::Expr& read) {
    const int tensor = read.access.tensor;
    if (nest.holder_of(tensor) < 0 && !nest.is_in_registers(tensor)) tensors.insert(tensor);
  };
  for (const Stage& stage : nest.stages) {
    if (stage.is_stored) tensors.insert(stage.statement.target.tensor);
    for (const ir::ExprPtr& read : reads_of(stage.statement)) {
      add(*read);
    }
  }
  if (!nest.running) return tensors;
  for (const ir::ExprPtr& read : reads_of(nest.running->weighting)) add(*read);
  for (const ir::Statement& result : nest.running->row_results) {
    tensors.insert(result.target.tensor);
    for (const ir::ExprPtr& read : reads_of(result)) add(*read);
  }
  return tensors;
}

class Scheduler {
 public:
  /// It plans as if shared memory had only `memory_bytes`.
  Scheduler(Nest& nest, const Target& target, double memory_bytes)
      : nest_(nest), machine_(target), costs_(machine_.costs), memory_bytes_(memory_bytes) {
    for (int number = 0; number < std::ssize(nest.stages); ++number)
      works_.emplace_back(nest, number, machine_);
    for (const ir::Index& index : nest.stages[0].statement.indices)
      extents_.push_back(index.extent);
    constraints_ = conditions_of(nest.stages[0].statement.filter).constraints;
    round_batch();
  }

  std::vector<Schedule> search_root(int wanted) const {
    return search(
        works_[0], extents_, machine_.matrix_threads, machine_,
        [&](const Schedule& each) {
          const Room room = room_of_root(each);
          const Load load = guess(works_[0], each, room);
          return fits(load, room) ? launch_cycles(load, each, room) : kInfinity;
        },
        wanted);
  }

  bool run(Schedule root) {
    settle(root, works_[0], machine_);
    const Room room = room_of_root(root);
    nest_.threads = room.threads;
    const std::optional<Load> load = adopt(0, root, room, memory_bytes_);
    if (!load) return false;

    double bytes = 0;
    for (const int tensor : stored_tensors(nest_)) bytes += bytes_of(nest_.tensors[tensor]);
    nest_.cycles =
        costs_.launch + std::hypot(launch_cycles(*load, root, room) - costs_.launch,
                                   bytes / (costs_.peak_bytes_per_cycle * machine_.cores));
    nest_.registers = load->registers;
    nest_.finaliser = nest_.stages[0].statement.finaliser;
    return true;
  }

  void lay_out() {
    for (const auto& [number, clusters] : staged_) add_windows(nest_, number, clusters);
    lay_out_shared(nest_, machine_);
  }

 private:
  Room room_of_root(const Schedule& schedule) const {
    Room room{schedule.threads(), own_share(0, memory_bytes_), extents_};
    for (const int index : schedule.order) {
      room.box[index] =
          block_of(schedule.spreads[index], extents_[index], ir::contains(works_[0].kept, index));
    }
    return room;
  }

  /// The first axis of a result tends to differ from call to call, as a batch does. So it is
  /// planned for as a power of two, or halfway to one, and few kernels serve all its sizes.
  void round_batch() {
    const std::vector<ir::Subscript>& axes = nest_.stages[0].statement.target.subscripts;
    const auto is_looped = [](const ir::Subscript& axis) { return !axis.affine.terms.empty(); };
    if (const auto first = std::ranges::find_if(axes, is_looped); first != axes.end()) {
      constexpr std::int64_t kSmall = 128;
      const int index = first->affine.terms[0].index;
      std::int64_t& extent = extents_[index];
      const auto power =
          static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(extent)));
      works_[0].lengths[index] = extent = round_up(extent, extent <= kSmall ? power : power / 2);
    }
  }

  /// A stage leaves some memory to the windows and trees of its children.
  double own_share(int number, double memory_bytes) const {
    const auto is_guessed = [&](int child) { return nest_.stages[child].role == Role::Tile; };
    const std::vector<int>& children = works_[number].children;
    const double share = std::ranges::any_of(children, is_guessed) ? 0.6 : 0.95;
    return memory_bytes * (children.empty() || nest_.running ? 1 : share);
  }

  Load guess(const Workload& work, const Schedule& schedule, const Room& room,
             std::vector<Cluster>* staged = nullptr) const {
    const auto of_child = [&](int child, Room own) {
      if (nest_.stages[child].role != Role::Scores)
        return guess_load(works_, child, own.box, room.threads, machine_);
      // Direct loads would always fit, and never be right.
      own.memory_bytes = kInfinity;
      const Schedule derived = schedule_of_scores(schedule, works_[child], machine_);
      return guess(works_[child], derived, own);
    };
    return load_of(work, schedule, room, machine_, of_child, staged);
  }

  static bool fits(const Load& load, const Room& room) {
    return load.memory_bytes <= room.memory_bytes;
  }

  /// Spilled registers and long code are never worth it, but one copy of anything must do.
  double penalty(const Load& load) const {
    const double most = load.matrix > 0 ? costs_.most_matrix_registers : costs_.most_registers;
    return std::pow(std::max(load.registers / most, 1.0), 4) *
           std::sqrt(std::max(load.instructions / costs_.long_code, 1.0));
  }

  /// Where every read could serve many elements, as in a product of matrices, each should serve a
  /// warp's worth. Smaller tiles occupy more cores of a large GPU, but only in launches of a few
  /// microseconds, and at the price of far more traffic.
  double lack_of_reuse(const Room& room) const {
    const Workload& work = works_[0];
    double worst = 1;
    for (const Use& use : work.reads) {
      if ((use.indices & work.reduced) == 0 || use.is_held) continue;
      const ir::IndexSet lacked = work.kept & ~use.indices;
      if (lacked == 0 || work.is_ragged) return 1;
      const double possible = volume_of(extents_, lacked);
      worst =
          std::max(worst, std::min<double>(possible, machine_.warp) / volume_of(room.box, lacked));
    }
    return worst;
  }

  /// A filter that ties a reduced index to a kept one, as a causal mask does, cuts through tiles.
  /// Those are computed whole.
  double waste_on_edges(const Schedule& schedule) const {
    double worst = 0;
    for (const ir::Affine& constraint : constraints_) {
      const ir::IndexSet reduced = indices_of(constraint) & works_[0].reduced;
      double blur = 0;
      for (const ir::Affine::Term& term : constraint.terms)
        blur += static_cast<double>(schedule.spreads[term.index].span());
      if (reduced != 0) worst = std::max(worst, blur / volume_of(extents_, reduced));
    }
    return 1 + std::min(worst, 1.0);
  }

  double launch_cycles(Load load, const Schedule& schedule, const Room& room) const {
    constexpr double kMostPartBytes = 32 << 20;
    const Workload& work = works_[0];
    double groups = 1;
    double parts = 1;
    for (const int index : schedule.order) {
      const auto count = divide_up(extents_[index], room.box[index]);
      (ir::contains(work.kept, index) ? groups : parts) *= static_cast<double>(count);
      load.issue +=
          costs_.finding_place * static_cast<double>(divide_up(room.threads, machine_.warp));
    }
    double cycles = cycles_of(load, groups * parts, room.threads, machine_) * penalty(load) *
                    lack_of_reuse(room) * waste_on_edges(schedule);
    if (parts > 1) {
      const double bytes = parts * volume_of(extents_, work.kept) * 4 * work.state_words;
      if (bytes > kMostPartBytes) return kInfinity;
      cycles += costs_.launch + costs_.latency +
                2 * bytes / (costs_.peak_bytes_per_cycle * machine_.cores);
      cycles *= costs_.doubt_of_split;
    }
    return costs_.launch + cycles;
  }

  /// Gives the stage its schedule, and finds those of its children.
  std::optional<Load> adopt(int number, const Schedule& schedule, const Room& room,
                            double memory_bytes) {
    const Workload& work = works_[number];
    nest_.stages[number].schedule = schedule;
    nest_.stages[number].box = room.box;
    nest_.stages[number].lifts_windows = lifts_windows(schedule, room);
    std::vector<Cluster>& staged = staged_[number];
    double spare = memory_bytes - guess(work, schedule, room, &staged).memory_bytes;
    std::map<int, Load> loads;
    auto waiting = static_cast<double>(work.children.size());
    for (const int child : work.children) {
      Room own = room_of(nest_.stages[child], work, schedule, room);
      if (nest_.stages[child].role == Role::Scores) {
        own.memory_bytes = kInfinity;
        const Schedule derived = schedule_of_scores(schedule, works_[child], machine_);
        loads[child] = adopt(child, derived, own, memory_bytes).value_or(Load{});
        continue;
      }
      std::optional<Load> load = schedule_child(child, own, spare / waiting--);
      if (!load) return {};
      spare -= load->memory_bytes;
      // The windows were chosen beside the guess.
      load->memory_bytes = guess_load(works_, child, own.box, room.threads, machine_).memory_bytes;
      loads[child] = *load;
    }
    Load load = load_of(work, schedule, room, machine_,
                        [&](int child, const Room&) { return loads.at(child); });
    load.memory_bytes = memory_bytes - spare;
    return load;
  }

  std::optional<Load> schedule_child(int number, Room room, double memory_bytes) {
    const Workload& work = works_[number];
    room.memory_bytes = own_share(number, memory_bytes);
    const auto found = search(work, room.box, nest_.threads, machine_, [&](const Schedule& each) {
      // The warps that a matrix instruction leaves idle still run it, and must be whole.
      if (each.matrix != nullptr && nest_.threads % (kLanesAcross * kLanesDown) != 0)
        return kInfinity;
      const Load load = guess(work, each, room);
      return fits(load, room) ? std::hypot(load.busy(), load.latency / 3) * penalty(load)
                              : kInfinity;
    });
    return found.empty() ? std::nullopt : adopt(number, found[0], room, memory_bytes);
  }

  Nest& nest_;
  Machine machine_;
  const GpuCosts& costs_;
  double memory_bytes_;
  std::vector<Workload> works_;
  /// Of the root, as it is planned for.
  Dims extents_;
  std::vector<ir::Affine> constraints_;
  std::map<int, std::vector<Cluster>> staged_;
};

}  // namespace

std::optional<Nest> schedule(const Nest& linked, const Target& target, const Schedule* root) {
  // One buffer stays free for the winners or the running rows of a split, or for kLastFailure.
  if (std::ssize(stored_tensors(linked)) >= target.group.buffers) return {};
  // The padding of shared arrays is only known at the end, and may turn out more than was guessed.
  for (const double share : {1.0, 0.8, 0.5, 0.0}) {
    Nest nest = linked;
    Scheduler scheduler(nest, target, share * static_cast<double>(target.group.memory_bytes));
    const std::vector<Schedule> found =
        root != nullptr ? std::vector{*root} : scheduler.search_root(1);
    if (found.empty() || !scheduler.run(found[0])) return {};
    scheduler.lay_out();
    if (bound_on_shared_bytes(nest, Machine(target)) <= target.group.memory_bytes) return nest;
  }
  return {};
}

double cycles_with(Nest linked, const Target& target, const Schedule& root) {
  const bool fits =
      Scheduler(linked, target, static_cast<double>(target.group.memory_bytes)).run(root);
  return fits ? linked.cycles : kInfinity;
}

std::vector<Schedule> alternatives(Nest linked, const Target& target, int most) {
  return Scheduler(linked, target, static_cast<double>(target.group.memory_bytes))
      .search_root(most);
}

}  // namespace ricci::plan::gpu
