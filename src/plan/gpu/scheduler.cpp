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

namespace ricci::plan::gpu {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kMostRegisters = 168;
/// Of the device's memory, for each core.
constexpr double kBytesPerCycle = 10;

std::set<int> stored_tensors(const Nest& nest) {
  std::set<int> tensors = {nest.stages[0].statement.target.tensor};
  for (const Stage& stage : nest.stages) {
    for (const ir::ExprPtr& read : reads_of(stage.statement)) {
      if (nest.holder_of(read->access.tensor) < 0) tensors.insert(read->access.tensor);
    }
  }
  return tensors;
}

class Scheduler {
 public:
  Scheduler(Nest& nest, const Target& target) : nest_(nest), machine_(target) {
    for (int number = 0; number < std::ssize(nest.stages); ++number)
      works_.emplace_back(nest, number);
  }

  bool run() {
    const Workload& work = works_[0];
    for (const ir::Index& index : work.stage().statement.indices) extents_.push_back(index.extent);
    round_batch();
    Room room{.box = extents_};
    const auto enter = [&](const Schedule& schedule) {
      room.threads = nest_.threads = schedule.threads();
      for (const int index : schedule.order) {
        room.box[index] =
            block_of(schedule.spreads[index], extents_[index], ir::contains(work.kept, index));
      }
    };
    room.memory_bytes = own_share(0, machine_.memory_bytes);
    const auto found =
        search(work, extents_, machine_.threads, machine_, [&](const Schedule& each) {
          enter(each);
          const Load load = guess(work, each, room);
          return fits(load, room) ? launch_cycles(load, each, room) : kInfinity;
        });
    if (!found) return false;
    enter(*found);
    const std::optional<Load> load = adopt(0, *found, room, machine_.memory_bytes);
    if (!load) return false;

    double bytes = 0;
    for (const int tensor : stored_tensors(nest_)) bytes += bytes_of(nest_.tensors[tensor]);
    nest_.cycles =
        machine_.launch + std::hypot(launch_cycles(*load, *found, room) - machine_.launch,
                                     bytes / (kBytesPerCycle * machine_.cores));
    nest_.finaliser = work.stage().statement.finaliser;
    for (const auto& [number, clusters] : staged_) add_windows(nest_, number, clusters);
    lay_out_shared(nest_, machine_);
    return true;
  }

 private:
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
    return memory_bytes * (works_[number].children.empty() ? 1 : 0.6);
  }

  Load guess(const Workload& work, const Schedule& schedule, const Room& room,
             std::vector<Cluster>* staged = nullptr) const {
    const auto of_child = [&](int child, const Dims& box) {
      return guess_load(works_, child, box, room.threads, machine_);
    };
    return load_of(work, schedule, room, machine_, of_child, staged);
  }

  static bool fits(const Load& load, const Room& room) {
    return load.memory_bytes <= room.memory_bytes;
  }

  /// Spilled registers and long code are never worth it, but one copy of anything must do.
  static double penalty(const Load& load) {
    constexpr double kLongCode = 2000;
    return std::pow(std::max(load.registers / kMostRegisters, 1.0), 4) *
           std::sqrt(std::max(load.instructions / kLongCode, 1.0));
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

  double launch_cycles(Load load, const Schedule& schedule, const Room& room) const {
    constexpr double kMostPartBytes = 32 << 20;
    constexpr double kDoubtOfSplit = 1.15;
    constexpr double kFindingPlace = 6;
    const Workload& work = works_[0];
    double groups = 1;
    double parts = 1;
    for (const int index : schedule.order) {
      const auto count = divide_up(extents_[index], room.box[index]);
      (ir::contains(work.kept, index) ? groups : parts) *= static_cast<double>(count);
      load.issue += kFindingPlace * static_cast<double>(divide_up(room.threads, machine_.warp));
    }
    double cycles = cycles_of(load, groups * parts, room.threads, machine_) * penalty(load) *
                    lack_of_reuse(room);
    if (parts > 1) {
      const double bytes = parts * volume_of(extents_, work.kept) * 4 * work.state_words;
      if (bytes > kMostPartBytes) return kInfinity;
      cycles += machine_.launch + machine_.latency + 2 * bytes / (kBytesPerCycle * machine_.cores);
      cycles *= kDoubtOfSplit;
    }
    return machine_.launch + cycles;
  }

  /// Gives the stage its schedule, and finds those of its children.
  std::optional<Load> adopt(int number, const Schedule& schedule, const Room& room,
                            double memory_bytes) {
    const Workload& work = works_[number];
    nest_.stages[number].schedule = schedule;
    nest_.stages[number].box = room.box;
    std::vector<Cluster>& staged = staged_[number];
    double spare = memory_bytes - guess(work, schedule, room, &staged).memory_bytes;
    std::map<int, Load> loads;
    auto waiting = static_cast<double>(work.children.size());
    for (const int child : work.children) {
      const Dims box = box_of(nest_.stages[child], schedule, room.box);
      std::optional<Load> load = schedule_child(child, box, spare / waiting--);
      if (!load) return {};
      spare -= load->memory_bytes;
      // The windows were chosen beside the guess.
      load->memory_bytes = guess_load(works_, child, box, room.threads, machine_).memory_bytes;
      loads[child] = *load;
    }
    Load load = load_of(work, schedule, room, machine_,
                        [&](int child, const Dims&) { return loads.at(child); });
    load.memory_bytes = memory_bytes - spare;
    return load;
  }

  std::optional<Load> schedule_child(int number, const Dims& box, double memory_bytes) {
    const Workload& work = works_[number];
    const Room room{nest_.threads, own_share(number, memory_bytes), box};
    const auto found = search(work, box, nest_.threads, machine_, [&](const Schedule& each) {
      const Load load = guess(work, each, room);
      return fits(load, room) ? std::hypot(load.busy(), load.latency / 3) * penalty(load)
                              : kInfinity;
    });
    return found ? adopt(number, *found, room, memory_bytes) : std::nullopt;
  }

  Nest& nest_;
  Machine machine_;
  std::vector<Workload> works_;
  /// Of the root, as it is planned for.
  Dims extents_;
  std::map<int, std::vector<Cluster>> staged_;
};

}  // namespace

std::optional<Nest> schedule(const std::vector<ir::TensorInfo>& tensors,
                             const std::vector<ir::Statement>& statements, const Target& target) {
  std::optional<Nest> nest = link(tensors, statements);
  // One buffer stays free for the winners of a split ArgMax.
  if (!nest || std::ssize(stored_tensors(*nest)) >= target.group.buffers) return {};
  return Scheduler(*nest, target).run() ? std::move(nest) : std::nullopt;
}

std::int64_t pieces_of(const Stage& root, int index) {
  return divide_up(root.statement.indices[index].extent, root.box[index]);
}

std::optional<ir::Statement> store_parts(Nest& nest, std::vector<ir::TensorInfo>& tensors) {
  Stage& root = nest.stages[0];
  ir::Statement& statement = root.statement;
  std::int64_t count = 1;
  for (const int index : ir::members(reduced_indices(statement))) count *= pieces_of(root, index);
  if (count == 1) return {};

  const ir::IndexSet kept = kept_indices(statement);
  const int part = nest.part = static_cast<int>(statement.indices.size());
  statement.indices.push_back({"part", count});
  root.box.push_back(1);
  root.schedule.spreads.emplace_back();
  root.schedule.order.push_back(part);
  // One axis for all the kept indices, of which there may be more than a tensor has axes.
  ir::Affine element;
  std::int64_t elements = 1;
  for (const int index : root.schedule.order) {
    if (!ir::contains(kept, index)) continue;
    element = element + ir::Affine::of(index) * elements;
    elements *= statement.indices[index].extent;
  }
  const std::string name = tensors[statement.target.tensor].name;
  // The nest numbers its own tensors where the program now has these.
  const auto add_parts = [&](const char* suffix, DType dtype, ir::Access& in_nest) {
    const int tensor = add_tensor(tensors, name + suffix, dtype, {count, elements});
    in_nest = {static_cast<int>(nest.tensors.size()), {{ir::Affine::of(part)}, {element}}};
    nest.tensors.push_back(tensors[tensor]);
    return ir::Access{tensor, in_nest.subscripts};
  };

  ir::Statement join = statement;
  join.filter = nullptr;
  join.finaliser = nest.finaliser;
  statement.finaliser = nullptr;
  statement.check.reset();
  const DType type = statement.body->type;
  if (ir::finds_position(statement.reducer)) {
    join.body = element_at(tensors, add_parts(".winners", type, nest.winners));
    ir::Access position = add_parts(".parts", DType::I64, statement.target);
    position.subscripts[0] = {{}, ir::reduced(DType::I64)};
    join.finaliser = ir::finalise(join.finaliser, element_at(tensors, position));
  } else {
    join.body = element_at(tensors, add_parts(".parts", type, statement.target));
  }
  return with_indices(std::move(join), kept | ir::only(part));
}

}  // namespace ricci::plan::gpu
