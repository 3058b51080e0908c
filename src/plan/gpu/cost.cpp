#include "plan/gpu/cost.hpp"

#include <bit>
#include <cmath>

#include "plan/fusion/reach.hpp"

namespace ricci::plan::gpu {
namespace {

constexpr double kWarpsIssuedPerCycle = 4;
/// From the second cache: what one core can draw, and its share when all draw at once.
constexpr double kMostBytesPerCycle = 48;
constexpr double kBytesPerCycle = 8;
constexpr double kBarrier = 30;
/// Cycles of the load and store units for a warp's access to the device's memory, beside its lines.
constexpr double kGlobalAccess = 2;

double pieces_in(std::int64_t length, std::int64_t piece) {
  return static_cast<double>(divide_up(length, piece));
}

/// A kept index along which the copies of a thread meet `reduced` in a subscript, as x meets i in
/// N[x+i], so that they share loads; or -1.
int partner_of(const Use& use, const Schedule& schedule, int reduced) {
  for (const Reach& reach : use.cluster.reach) {
    const auto is_reduced = [&](const ir::Affine::Term& term) { return term.index == reduced; };
    if (reach.terms.size() < 2 || std::ranges::none_of(reach.terms, is_reduced)) continue;
    for (const auto& [index, coefficient] : reach.terms) {
      if (ir::contains(schedule.adjacent, index) && std::abs(coefficient) == 1) return index;
    }
  }
  return -1;
}

class Estimate {
 public:
  Estimate(const Workload& work, const Schedule& schedule, const Room& room, const Machine& machine)
      : work_(work),
        schedule_(schedule),
        room_(room),
        machine_(machine),
        warps_(pieces_in(room.threads, machine.warp)),
        chunked_(chunked_indices(work.stage().statement, work.reduced, schedule)) {
    for (const int index : schedule.order) {
      const Spread& spread = schedule.spreads[index];
      if (ir::contains(work.kept, index)) {
        tiles_ *= pieces_in(room.box[index], spread.span());
      } else {
        const std::int64_t length = divide_up(work.lengths[index], spread.pieces);
        terms_ *= pieces_in(length, spread.threads);
        chunks_ *= pieces_in(length, spread.span());
      }
    }
  }

  Load total(const ChildLoad& child_load, std::vector<Cluster>* staged) {
    Load all;
    Load tile = arithmetic();
    for (const int number : work_.children) {
      const Stage& child = work_.nest.stages[number];
      const Load load = child_load(number, box_of(child, schedule_, room_.box));
      if (child.role == Role::Row) {
        all.add(load);
      } else {
        tile.add(load, times_staged(child.reach));
      }
    }
    add_tree(tile);
    for (const Use& use : work_.reads) {
      add_read(tile, use, room_.memory_bytes - all.memory_bytes, staged);
    }
    tile.add(work_.target.is_held ? from_shared(work_.target) : to_memory(work_.target));
    add_waits(tile);
    all.add(tile, tiles_);
    all.registers = std::max(all.registers, registers_);
    return all;
  }

 private:
  double copies(ir::IndexSet indices) const {
    double count = 1;
    for (indices &= work_.kept; indices != 0; indices &= indices - 1)
      count *= schedule_.spreads[std::countr_zero(indices)].copies;
    return count;
  }

  bool is_in_loop(ir::IndexSet indices) const { return (indices & work_.reduced) != 0; }

  /// How many of something that depends on these indices one round of the innermost loop has.
  double per_round(ir::IndexSet indices) const {
    return copies(indices) * (ir::contains(indices, schedule_.inner) ? schedule_.unroll : 1);
  }

  double rounds(ir::IndexSet indices) const {
    return is_in_loop(indices) ? std::ceil(terms_ / schedule_.unroll) : 1;
  }

  /// Each thread runs so many instructions, so many times.
  Load computing(double instructions, double times) const {
    return {.issue = instructions * times * warps_ / kWarpsIssuedPerCycle,
            .latency = instructions * times,
            .instructions = instructions};
  }

  Load arithmetic() {
    constexpr double kLoop = 4;
    constexpr double kSpareRegisters = 24;
    Load load = computing(kLoop * static_cast<double>(schedule_.order.size()), 1);
    load.add(computing(kLoop, rounds(work_.reduced)));
    for (const auto& [indices, instructions] : work_.arithmetic) {
      load.add(computing(instructions * per_round(indices), rounds(indices)));
    }
    const double sets = schedule_.chunks_per_total > 0 ? 2 : 1;
    registers_ = kSpareRegisters + copies(work_.kept) * work_.state_words * sets;
    return load;
  }

  double loads_per_round(const Use& use) const {
    return per_round(use.indices) *
           static_cast<double>(std::max<std::size_t>(use.cluster.reads.size(), 1));
  }

  Load from_shared(const Use& use) const {
    double loads = loads_per_round(use);
    if (const int partner = partner_of(use, schedule_, schedule_.inner); partner >= 0) {
      const double copies = schedule_.spreads[partner].copies;
      loads *= (copies + schedule_.unroll - 1) / (copies * schedule_.unroll);
    }
    Load load = computing(loads, rounds(use.indices));
    load.access = loads * rounds(use.indices) * warps_;
    return load;
  }

  /// The bytes, in whole units, that a chunk or else a tile needs.
  double footprint(const Use& use, double unit) const {
    const auto count = [&](int index) {
      return std::min(schedule_.spreads[index].span(), work_.lengths[index]);
    };
    return touched_bytes(use, unit, count, [](int) { return 1; });
  }

  /// A lone sector costs more than one of a whole line.
  double traffic_of(const Use& use) const {
    return (3 * footprint(use, machine_.sector_bytes) + footprint(use, machine_.line_bytes())) / 4 /
           kBytesPerCycle;
  }

  /// How many units one access of a warp touches.
  double warp_touches(const Use& use, double unit) const {
    const auto in_warp = [&](int wanted) {
      int left = machine_.warp;
      for (const int index : schedule_.order) {
        const int threads = schedule_.spreads[index].threads;
        if (index == wanted) return std::min(threads, left);
        left = (left + threads - 1) / threads;
      }
      return 1;
    };
    return touched_bytes(use, unit, in_warp,
                         [&](int index) { return schedule_.thread_step(index); }) /
           unit;
  }

  Load from_memory(const Use& use) const {
    Load load = computing(3 * loads_per_round(use), rounds(use.indices));
    load.access = loads_per_round(use) * rounds(use.indices) * warps_ *
                  (kGlobalAccess + 2 * warp_touches(use, machine_.line_bytes()));
    load.traffic = traffic_of(use) * (is_in_loop(use.indices) ? chunks_ : 1);
    return load;
  }

  /// No cache of the core gathers the pieces of a sector that different stores write.
  Load to_memory(const Use& use) const {
    Load load = from_memory(use);
    const double storing_warps = pieces_in(schedule_.threads(work_.kept), machine_.warp);
    const double sectors =
        copies(work_.kept) * storing_warps * warp_touches(use, machine_.sector_bytes);
    load.traffic = std::max(load.traffic, sectors * machine_.sector_bytes / kBytesPerCycle);
    return load;
  }

  Load window_load(const Use& use) const {
    double elements = 1;
    for (const Reach& reach : *use.window) {
      auto extent = static_cast<double>(reach.high - reach.low + 1);
      for (const auto& [index, coefficient] : reach.terms) {
        extent +=
            static_cast<double>(std::abs(coefficient) * (schedule_.spreads[index].span() - 1));
      }
      elements *= extent;
    }
    const double each = std::ceil(elements / room_.threads);
    const double line = machine_.line_bytes();
    Load load = computing(6 + 3 * static_cast<double>(use.window->size()), each);
    load.access = each * warps_ * (kGlobalAccess + 1) + 2 * footprint(use, line) / line;
    load.traffic = std::max(traffic_of(use), elements * use.element_bytes / kBytesPerCycle);
    // Rows may be padded.
    load.memory_bytes = 1.25 * elements * use.held_bytes + 16;
    return load;
  }

  double times_staged(const std::vector<Reach>& reach) {
    const bool varies = (indices_of(reach) & chunked_) != 0;
    (varies ? stages_chunks_ : stages_tiles_) = true;
    return varies ? chunks_ : 1;
  }

  void add_read(Load& tile, const Use& use, double memory_bytes, std::vector<Cluster>* staged) {
    const double words = use.held_bytes / 4;
    if (use.is_held) {
      registers_ += copies(use.indices) * words;
      return tile.add(from_shared(use));
    }
    const Load direct = from_memory(use);
    if (use.window) {
      const bool varies = (use.indices & chunked_) != 0;
      Load windowed = from_shared(use);
      windowed.add(window_load(use), varies ? chunks_ : 1);
      const auto merit = [](const Load& load) { return load.issue + load.access + load.traffic; };
      const double barriers = (varies ? chunks_ : 1) * warps_;
      if (merit(windowed) + barriers < merit(direct) &&
          tile.memory_bytes + windowed.memory_bytes <= memory_bytes) {
        times_staged(*use.window);
        registers_ += copies(use.indices) * words * (is_in_loop(use.indices) ? 2 : 1);
        if (staged != nullptr) staged->push_back(use.cluster);
        return tile.add(windowed);
      }
    }
    waits_in_loop_ = waits_in_loop_ || is_in_loop(use.indices);
    registers_ += loads_per_round(use) * (words + (is_in_loop(use.indices) ? 2 : 0));
    tile.add(direct);
  }

  void add_tree(Load& tile) const {
    const int sharers = schedule_.threads(work_.reduced);
    if (sharers == 1) return;
    const double levels = std::countr_zero(static_cast<unsigned>(sharers));
    const double words = copies(work_.kept) * work_.state_words;
    // Half the threads drop out at each level, but all reach its barrier.
    tile.add(computing(8 * words, 2));
    tile.add(computing(4, levels));
    tile.access += 4 * words * warps_;
    tile.latency += levels * (2 * kBarrier + words) * machine_.latency / 500;
    tile.memory_bytes += 4 * words * schedule_.threads() + 32;
  }

  void add_waits(Load& tile) const {
    constexpr double kShareOfMisses = 0.5;
    tile.latency += machine_.latency * (stages_tiles_ ? 1.5 : 1);
    if (waits_in_loop_) tile.latency += kShareOfMisses * machine_.latency * rounds(work_.reduced);
    if (!stages_chunks_) return;
    tile.add(computing(12, chunks_));
    tile.latency += machine_.latency * chunks_;
  }

  const Workload& work_;
  const Schedule& schedule_;
  const Room& room_;
  const Machine& machine_;
  double warps_;
  ir::IndexSet chunked_;
  /// For a group, then for each tile.
  double tiles_ = 1;
  double chunks_ = 1;
  /// For a thread, and each of its copies.
  double terms_ = 1;
  double registers_ = 0;
  bool stages_tiles_ = false;
  bool stages_chunks_ = false;
  bool waits_in_loop_ = false;
};

}  // namespace

double volume_of(const Dims& box, ir::IndexSet indices) {
  double volume = 1;
  for (; indices != 0; indices &= indices - 1)
    volume *= static_cast<double>(box[std::countr_zero(indices)]);
  return volume;
}

void Load::add(const Load& other, double times) {
  issue += other.issue * times;
  access += other.access * times;
  traffic += other.traffic * times;
  latency += other.latency * times;
  memory_bytes += other.memory_bytes;
  registers = std::max(registers, other.registers);
  instructions += other.instructions;
}

/// The units work at once, but never quite in step.
double Load::busy() const { return std::sqrt(issue * issue + access * access + traffic * traffic); }

void settle(Schedule& schedule, const Workload& work, const Machine& machine) {
  constexpr int kLongestRound = 256;
  const ir::Statement& statement = work.stage().statement;
  int threads = 1;
  int tile = 1;
  double terms = 1;
  double chunk_terms = 1;
  schedule.adjacent = 0;
  for (const int index : schedule.order) {
    const Spread& spread = schedule.spreads[index];
    if (ir::contains(work.kept, index)) {
      if (2 * threads >= machine.warp && spread.copies > 1) schedule.adjacent |= ir::only(index);
      tile *= spread.copies;
    } else {
      terms *= pieces_in(statement.indices[index].extent, spread.threads * spread.pieces);
      chunk_terms *= spread.copies;
    }
    threads *= spread.threads;
  }
  const bool is_long =
      work.rounds_by_order && !statement.has_fixed_order && terms > machine.most_terms;
  // The total takes about as many terms as an accumulator at most.
  const double period =
      std::max(machine.most_terms / 4, std::exp2(std::floor(std::log2(terms) / 2)));
  schedule.chunks_per_total =
      is_long ? static_cast<std::int64_t>(std::ceil(period / chunk_terms)) : 0;

  int best = 0;
  bool shares_loads = false;
  for (const int index : schedule.order) {
    if (!ir::contains(work.reduced, index)) continue;
    const Spread& spread = schedule.spreads[index];
    const auto meets = [&](const Use& use) { return partner_of(use, schedule, index) >= 0; };
    const bool shares =
        spread.threads == 1 && spread.copies > 1 && std::ranges::any_of(work.reads, meets);
    const int merit = statement.has_fixed_order ? index + 1 : spread.copies * (shares ? 1024 : 1);
    if (merit <= best) continue;
    best = merit;
    shares_loads = shares;
    schedule.inner = index;
  }
  if (schedule.inner < 0) return;
  const int copies = schedule.spreads[schedule.inner].copies;
  const bool is_whole = copies == statement.indices[schedule.inner].extent;
  const int most = std::max(kLongestRound / tile, 1);
  schedule.unroll = is_whole && copies <= std::min<int>(most, kLargestConstant)
                        ? copies
                        : std::min({copies, most, shares_loads ? 8 : 4});
}

Load load_of(const Workload& work, const Schedule& schedule, const Room& room,
             const Machine& machine, const ChildLoad& child_load, std::vector<Cluster>* staged) {
  return Estimate(work, schedule, room, machine).total(child_load, staged);
}

Dims box_of(const Stage& child, const Schedule& schedule, const Dims& box) {
  Dims block = box;
  if (child.role != Role::Row) {
    for (std::size_t n = 0; n < block.size(); ++n) block[n] = schedule.spreads[n].span();
  }
  Dims extents;
  extents.reserve(child.reach.size());
  for (const Reach& reach : child.reach) extents.push_back(extent_of(reach, block));
  return extents;
}

Load guess_load(const std::vector<Workload>& works, int stage, const Dims& box, int threads,
                const Machine& machine) {
  const Workload& work = works[stage];
  const double warps = pieces_in(threads, machine.warp);
  const double elements = volume_of(box, work.kept);
  const double terms = std::ceil(elements * volume_of(box, work.reduced) / threads);
  // Where every read lacks a kept index, a thread with n copies loads for one term in sqrt(n).
  const auto lacks = [&](const Use& use) { return (work.kept & ~use.indices) != 0; };
  const bool tiles = work.reduced != 0 && std::ranges::all_of(work.reads, lacks);
  const double reuse = tiles ? std::sqrt(std::clamp(elements / threads, 1.0, 64.0)) : 1;

  double instructions = 0;
  for (const Arithmetic& part : work.arithmetic) instructions += part.instructions;
  Load load{.memory_bytes = elements * 1.25 * work.target.held_bytes + 16};
  for (const Use& use : work.reads) {
    const double loads = static_cast<double>(use.cluster.reads.size()) / reuse;
    instructions += loads * (tiles || use.is_held ? 1 : 3);
    load.access += terms * warps * loads * (tiles || use.is_held ? 1 : kGlobalAccess + 2);
    if (use.is_held) continue;
    load.traffic += touched_bytes(
                        use, machine.sector_bytes, [&](int index) { return box[index]; },
                        [](int) { return 1; }) /
                    kBytesPerCycle;
  }
  const double tree = work.reduced != 0 && elements < threads ? std::log2(threads / elements) : 0;
  load.issue = (terms * instructions + 16 + 6 * tree) * warps / kWarpsIssuedPerCycle;
  load.latency =
      terms * instructions + machine.latency * (1 + tree / 8 + terms / (8 * reuse * reuse));
  for (const int child : work.children) {
    Dims inner;
    for (const Reach& reach : work.nest.stages[child].reach) inner.push_back(extent_of(reach, box));
    Load part = guess_load(works, child, inner, threads, machine);
    // It is held a chunk at a time.
    part.memory_bytes = 0;
    load.add(part);
  }
  return load;
}

double cycles_of(Load load, double groups, int threads, const Machine& machine) {
  constexpr double kRegisterFile = 1 << 16;
  constexpr double kMostGroups = 16;
  constexpr double kStartOfGroup = 24;
  const double slots = round_up(threads, machine.warp) * (32.0 / machine.warp);
  const double resident = std::max(
      1.0, std::floor(std::min({kMostGroups, 1536 / slots, kRegisterFile / (slots * load.registers),
                                2 * machine.memory_bytes / (load.memory_bytes + 1)})));
  const double each = std::ceil(groups / machine.cores);
  const double waves = std::max(each / resident, 1.0);
  // Idle cores leave their share of the path to memory to the others.
  load.traffic *= std::max(groups / (each * machine.cores), kBytesPerCycle / kMostBytesPerCycle);
  return std::hypot(each * (load.busy() + kStartOfGroup), waves * load.latency);
}

}  // namespace ricci::plan::gpu
