#include "plan/gpu/search.hpp"

#include <array>
#include <bit>
#include <limits>
#include <map>
#include <numeric>
#include <random>
#include <utility>

#include "plan/gpu/settle.hpp"

namespace ricci::plan::gpu {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// Smaller gains are noise, and not worth one more kernel to compile.
constexpr double kClearGain = 0.99;
constexpr int kMostTileWords = 64;
constexpr int kLongestChunk = 128;
/// Wider rows of values are cut, and each part computes the scores again.
constexpr std::int64_t kWidestRow = 256;

enum class Field : std::uint8_t { Threads, Copies, Pieces, Whole, Runs, Prefetch };

struct Knob {
  int index = 0;
  Field field = Field::Threads;
};

/// The next count on the way to `needed`: a power of two, or just what a short index needs.
int more_than(int count, std::int64_t needed) {
  const int next = static_cast<int>(std::bit_ceil(static_cast<unsigned>(count + 1)));
  return needed <= kLargestConstant && next > needed ? static_cast<int>(needed) : next;
}

template <typename Count>
bool halve(Count& count, int unit = 1) {
  if (count == unit) return false;
  count = unit * static_cast<Count>(std::bit_floor(static_cast<std::uint64_t>(count / unit - 1)));
  return true;
}

class Search {
 public:
  Search(const Workload& work, const Dims& box, int threads, const Machine& machine,
         const Judge& judge, int wanted)
      : work_(work),
        box_(box),
        threads_(threads),
        machine_(machine),
        judge_(judge),
        wanted_(wanted) {
    const Stage& stage = work.stage();
    const bool is_root = stage.role == Role::Root;
    const auto is_row = [&](int child) { return work.nest.stages[child].role == Role::Row; };
    for (int index = 0; index < std::ssize(box); ++index) {
      const bool is_kept = ir::contains(work.kept, index);
      // In a fixed order, terms go by the last index first, and to one thread.
      const bool is_free = is_kept || !stage.statement.has_fixed_order;
      if (is_kept || (is_free && work.running() == nullptr))
        knobs_.push_back({index, Field::Threads});
      const bool is_regular = is_kept ? !ir::contains(work.owners, index) : !work.is_ragged;
      if (is_free && is_regular && may_gain_from_runs(index))
        knobs_.push_back({index, Field::Runs});
      if (is_kept ? is_regular : is_free || work.reduced >> index == 1)
        knobs_.push_back({index, Field::Copies});
      if (is_root && is_kept && std::ranges::any_of(work.children, is_row))
        knobs_.push_back({index, Field::Whole});
    }
    if (is_root && work.reduced != 0 && !work.is_ragged) knobs_.push_back({0, Field::Prefetch});
  }

  std::vector<Schedule> run() {
    const std::vector<std::vector<int>> all = orders();
    const double launch = machine_.costs.launch;
    const auto allow_split = [&] {
      for (const int index : ir::members(work_.reduced)) knobs_.push_back({index, Field::Pieces});
      for (const Schedule& start : in_matrices(all.back())) climb_from(start);
    };
    for (const Schedule& start : in_matrices(all.back())) climb_from(start);
    // Tests want these instructions wherever they can serve.
    if (machine_.target.is_tiny && !found_.empty()) return ranked();
    if (const RunningMaximum* running = work_.running()) {
      for (const int rows : {4, 1}) climb_from(in_passing(all.back(), *running, rows));
      if (!can_split() || least() <= 2 * launch) return ranked();
      allow_split();
      for (const int rows : {4, 1}) climb_from(in_passing(all.back(), *running, rows));
      return ranked();
    }
    for (const std::vector<int>& order : all) {
      climb_from(in_rows(order));
      // What takes less than its launch gains nothing from a better schedule.
      if (least() < 1.3 * launch && work_.stage().role == Role::Root) return ranked();
      if (order.size() > 1) climb_from(in_tiles(order));
    }
    // A split helps any poor schedule at once, so it comes in only when those without are known.
    if (can_split() && least() > 2 * launch) {
      allow_split();
      for (const std::vector<int>& order : all) {
        climb_from(in_rows(order));
        if (order.size() > 1) climb_from(in_tiles(order));
      }
    }
    if (found_.empty()) climb_from({std::vector<Spread>(box_.size()), all[0]});
    return ranked();
  }

 private:
  void climb_from(Schedule schedule) {
    if (const double cost = climb(schedule); cost < kInfinity)
      found_.emplace(cost, std::move(schedule));
  }

  double least() const { return found_.empty() ? kInfinity : found_.begin()->first; }

  /// The bottom of each climb, and then the ends of short walks from those. The nearest neighbours
  /// alone would differ too little to show where the model errs.
  std::vector<Schedule> ranked() const {
    constexpr int kTriesForEach = 4;
    constexpr int kLongestWalk = 5;
    std::vector<Schedule> all;
    const auto add = [&](const Schedule& schedule) {
      if (std::ssize(all) < wanted_ && std::ranges::count(all, schedule) == 0)
        all.push_back(schedule);
    };
    for (const auto& [cost, schedule] : found_) add(schedule);
    const std::size_t bottoms = all.size();
    std::minstd_rand random;  // NOLINT(cert-msc32-c, cert-msc51-cpp): the choices must repeat.
    for (int n = 0; bottoms > 0 && std::ssize(all) < wanted_ && n < kTriesForEach * wanted_; ++n) {
      Schedule schedule = all[n % 2 == 0 ? 0 : random() % bottoms];
      for (int step = 0; step <= n % kLongestWalk; ++step) wander(schedule, random);
      add(schedule);
    }
    return all;
  }

  /// To any neighbour that seems not much slower than the best schedule.
  void wander(Schedule& schedule, std::minstd_rand& random) const {
    constexpr double kTolerated = 1.4;
    std::vector<Schedule> near;
    for_each_step(
        schedule,
        [&](Schedule& next) {
          if (cost_of(next) < kTolerated * least()) near.push_back(next);
        },
        [] { return false; });
    if (!near.empty()) schedule = near[random() % near.size()];
  }

  /// In the device's memory, or in shared memory where a tile reads that.
  bool may_gain_from_runs(int index) const {
    const auto gains = [&](const Use& use) {
      const bool is_reused =
          work_.reduced != 0 && ir::contains(work_.kept, index) && (work_.kept & ~use.indices) != 0;
      return ir::contains(use.along, index) ||
             (ir::contains(use.indices, index) && (use.is_held || is_reused));
    };
    return gains(work_.target) || std::ranges::any_of(work_.reads, gains);
  }

  /// The kernel that joins the parts applies the finaliser, and holds nothing.
  bool can_split() const {
    const ir::Statement& statement = work_.stage().statement;
    const auto is_held = [&](const ir::ExprPtr& node) {
      return node->op == ir::Op::Read && work_.nest.holder_of(node->access.tensor) >= 0;
    };
    return work_.stage().role == Role::Root && work_.reduced != 0 && !work_.has_short_ranges &&
           !statement.has_fixed_order &&
           std::ranges::none_of(ir::nodes_of({statement.finaliser}), is_held);
  }

  /// For each large access, the order in which its neighbours in memory go to neighbouring threads.
  std::vector<std::vector<int>> orders() const {
    constexpr std::size_t kMostLeaders = 3;
    constexpr double kFewReads = 16;
    std::vector<const Use*> uses = {&work_.target};
    for (const Use& use : work_.reads) uses.push_back(&use);
    std::erase_if(uses, [](const Use* use) { return use->strides.empty(); });
    std::ranges::stable_sort(uses, {}, [&](const Use* use) {
      return -count_points(work_.stage().statement, use->indices);
    });
    std::vector<std::vector<int>> all;
    const auto add = [&](const Use* leader, ir::IndexSet first) {
      std::vector<int> order;
      const auto take = [&](int index, ir::IndexSet among) {
        if (ir::contains(among, index) && std::ranges::count(order, index) == 0)
          order.push_back(index);
      };
      for (const ir::IndexSet among : {first, ~ir::IndexSet{0}}) {
        if (leader != nullptr) {
          for (const Stride& stride : leader->strides) take(stride.index, among);
        }
        for (const Use* use : uses) {
          for (const Stride& stride : use->strides) take(stride.index, among);
        }
        for (int index = static_cast<int>(box_.size()); index-- > 0;) take(index, among);
      }
      if (std::ranges::count(all, order) == 0) all.push_back(std::move(order));
    };
    // What is read many times over goes through a window, which any order can load well.
    const double points = count_points(work_.stage().statement, work_.kept | work_.reduced);
    for (std::size_t n = 0; n < std::min(uses.size(), kMostLeaders); ++n) {
      const double reads = points / count_points(work_.stage().statement, uses[n]->indices);
      if (reads <= kFewReads || !uses[n]->window) add(uses[n], 0);
    }
    add(&work_.target, work_.kept);
    return all;
  }

  bool has(Knob knob) const {
    return std::ranges::any_of(
        knobs_, [&](Knob own) { return own.index == knob.index && own.field == knob.field; });
  }

  /// Turns a knob up while the count stays within `most`.
  void fill(Schedule& schedule, Knob knob, int most) const {
    for (Schedule next = schedule; has(knob) && turn_up(next, knob) && fits(next);
         schedule = next) {
      const Spread& spread = next.spreads[knob.index];
      if ((knob.field == Field::Threads ? spread.threads : spread.copies) > most) return;
    }
  }

  Schedule blank(const std::vector<int>& order) const {
    Schedule schedule{std::vector<Spread>(box_.size()), order};
    const auto first_of = [&](ir::IndexSet among) {
      const auto found =
          std::ranges::find_if(order, [&](int index) { return ir::contains(among, index); });
      return found == order.end() ? -1 : *found;
    };
    for (const int index : {order.empty() ? -1 : order[0], first_of(work_.kept)}) {
      if (has({index, Field::Runs})) schedule.spreads[index].wants_runs = true;
    }
    return schedule;
  }

  /// As many threads as can be along the first index.
  Schedule in_rows(const std::vector<int>& order) const {
    Schedule schedule = blank(order);
    if (!order.empty() && schedule.spreads[order[0]].wants_runs)
      fill(schedule, {order[0], Field::Copies}, 4);
    for (const int index : order) fill(schedule, {index, Field::Threads}, threads_);
    for (const int index : order) {
      if (ir::contains(work_.reduced, index)) fill(schedule, {index, Field::Copies}, 4);
    }
    return schedule;
  }

  /// A squarish tile of the kept indices, in threads and in registers.
  Schedule in_tiles(const std::vector<int>& order) const {
    Schedule schedule = blank(order);
    const int side = work_.reduced != 0 ? machine_.warp / 2 : machine_.warp;
    int tiled = 0;
    for (const int index : order) {
      if (!ir::contains(work_.kept, index)) continue;
      // Runs of four then span the banks of shared memory once.
      const bool has_runs = work_.reduced == 0 && schedule.spreads[index].wants_runs;
      fill(schedule, {index, Field::Threads}, has_runs ? side / 4 : side);
      if (++tiled == 1
              ? has_runs || work_.reduced != 0
              : tiled == 2 && (work_.reduced != 0 || !schedule.spreads[order[0]].wants_runs))
        fill(schedule, {index, Field::Copies}, 4);
    }
    for (const int index : order) {
      if (ir::contains(work_.reduced, index)) fill(schedule, {index, Field::Copies}, side);
    }
    return schedule;
  }

  /// The columns lead, and their threads share out the keys when they compute scores.
  Schedule in_passing(std::vector<int> order, const RunningMaximum& running, int rows) const {
    std::ranges::stable_partition(order, [&](int index) { return index == running.columns; });
    Schedule schedule = blank(order);
    Spread& columns = schedule.spreads[running.columns];
    const std::int64_t width = std::min(box_[running.columns], kWidestRow);
    const auto wanted =
        static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(divide_up(width, 4))));
    columns.threads = std::min({wanted, machine_.warp / 2, machine_.threads});
    columns.copies = static_cast<int>(
        std::bit_ceil(static_cast<std::uint64_t>(divide_up(width, columns.threads))));
    schedule.spreads[running.keys].copies = columns.threads;
    for (const int index : longest_of(work_.kept & ~work_.reads.back().indices, 1)) {
      fill(schedule, {index, Field::Threads}, 2 * rows);
      fill(schedule, {index, Field::Copies}, rows);
    }
    return schedule;
  }

  std::vector<int> longest_of(ir::IndexSet indices, std::size_t most) const {
    std::vector<int> all = ir::members(indices);
    // Of two that are as long, the later is usually the nearer in memory.
    std::ranges::reverse(all);
    std::ranges::stable_sort(
        all, {}, [&](int index) { return -std::min<std::int64_t>(box_[index], kLongestChunk); });
    all.resize(std::min(all.size(), most));
    return all;
  }

  /// For each way to lay a matrix instruction over the indices, a few warps with a few each.
  std::vector<Schedule> in_matrices(const std::vector<int>& order) const {
    std::vector<Schedule> starts;
    if (!work_.product) return starts;
    const Product& product = *work_.product;
    for (const int left : {0, 1}) {
      // A lane's two neighbouring sums should be neighbours in memory, and weights are on the left.
      if (work_.running() != nullptr ? left == 1 : (work_.target.along & product.own[left]) != 0)
        continue;
      for (const int inner : longest_of(product.depth, 2)) {
        const auto lanes_of = [&](int side) {
          return longest_of(
              product.own[side] &
                  (ir::contains(product.alone[side], inner) ? work_.kept : product.alone[side]),
              2);
        };
        for (const int row : lanes_of(left)) {
          for (const int column : lanes_of(1 - left))
            starts.push_back(grown({std::vector<Spread>(box_.size()), order, row, column,
                                    product.instruction, false, inner}));
        }
      }
    }
    return starts;
  }

  Schedule grown(Schedule schedule) const {
    const MatrixInstruction& instruction = *schedule.matrix;
    schedule.spreads[schedule.row] = {kLanesDown, instruction.rows / kLanesDown};
    Spread& column = schedule.spreads[schedule.column] = {kLanesAcross, kSumsInRun};
    schedule.spreads[schedule.inner].copies = instruction.depth;
    if (work_.running() != nullptr) {
      column.copies = static_cast<int>(round_up(std::min(box_[schedule.column], kWidestRow),
                                                instruction.columns)) /
                      kLanesAcross;
    }
    fill(schedule, {schedule.row, Field::Threads}, 2 * kLanesDown);
    fill(schedule, {schedule.column, Field::Copies}, 8);
    fill(schedule, {schedule.row, Field::Copies}, 4);
    fill(schedule, {schedule.inner, Field::Copies}, 2 * instruction.depth);
    for (const int index : ir::members(work_.reduced)) {
      if (box_[index] <= kLargestConstant / 2)
        fill(schedule, {index, Field::Copies}, kLargestConstant);
    }
    return schedule;
  }

  /// What the threads and the copies along an index must be multiples of.
  static std::array<int, 2> units_of(const Schedule& schedule, int index) {
    if (schedule.matrix == nullptr) return {1, 1};
    if (index == schedule.inner) return {1, schedule.matrix->depth};
    return {schedule.lanes_along(index), schedule.lanes_along(index) > 1 ? 2 : 1};
  }

  bool turn_up(Schedule& schedule, Knob knob) const {
    if (knob.field == Field::Prefetch) return !std::exchange(schedule.prefetches, true);
    Spread& spread = schedule.spreads[knob.index];
    if (knob.field == Field::Runs)
      return schedule.matrix == nullptr && !std::exchange(spread.wants_runs, true);
    const bool is_kept = ir::contains(work_.kept, knob.index);
    const std::int64_t length = is_kept ? box_[knob.index] : work_.lengths[knob.index];
    if (spread.span() * spread.pieces >= length) return false;
    const auto [lanes, unit] = units_of(schedule, knob.index);
    switch (knob.field) {
      case Field::Threads:
        spread.threads =
            is_kept ? lanes * more_than(spread.threads / lanes,
                                        divide_up(length, std::int64_t{lanes} * spread.copies))
                    : 2 * spread.threads;
        return true;
      case Field::Copies:
        spread.copies = unit * more_than(spread.copies / unit,
                                         divide_up(length, std::int64_t{unit} * spread.threads));
        return spread.copies <= kLongestChunk;
      case Field::Pieces:
        spread.pieces *= 2;
        return true;
      default:
        return !std::exchange(spread.is_whole, true);
    }
  }

  static bool turn_down(Schedule& schedule, Knob knob) {
    if (knob.field == Field::Prefetch) return std::exchange(schedule.prefetches, false);
    Spread& spread = schedule.spreads[knob.index];
    if (knob.field == Field::Runs) return std::exchange(spread.wants_runs, false);
    if (knob.field == Field::Whole) return std::exchange(spread.is_whole, false);
    if (knob.field == Field::Pieces) return halve(spread.pieces);
    const auto [lanes, unit] = units_of(schedule, knob.index);
    return knob.field == Field::Threads ? halve(spread.threads, lanes) : halve(spread.copies, unit);
  }

  /// Each score is computed once, by one of the threads that share its row. The parts of a split
  /// stay smaller than the scores.
  bool suits(const Schedule& schedule, const RunningMaximum& running) const {
    const Spread& columns = schedule.spreads[running.columns];
    const std::int64_t pieces = schedule.spreads[running.keys].pieces;
    return columns.span() >= std::min(box_[running.columns], kWidestRow) &&
           (pieces == 1 || 2 * pieces * box_[running.columns] <= box_[running.keys]) &&
           std::has_single_bit(static_cast<unsigned>(columns.threads)) &&
           schedule.spreads[running.keys].copies % columns.threads == 0 &&
           (schedule.matrix == nullptr || columns.threads == kLanesAcross);
  }

  bool fits(const Schedule& schedule) const {
    int tile = 1;
    for (const int index : schedule.order) {
      if (ir::contains(work_.kept, index)) tile *= schedule.spreads[index].copies;
    }
    if (work_.running() != nullptr && !suits(schedule, *work_.running())) return false;
    if (schedule.matrix != nullptr) {
      return schedule.threads() <= std::min(threads_, machine_.matrix_threads) &&
             schedule.threads(work_.reduced) == 1 && tile <= 2 * kMostTileWords;
    }
    const int most_words = work_.running() != nullptr
                               ? 2 * kMostTileWords
                               : kMostTileWords / (work_.reduced != 0 ? 1 : 4);
    return schedule.threads() <= std::min(threads_, machine_.threads) &&
           tile * work_.state_words <= most_words;
  }

  double cost_of(Schedule& schedule) const {
    if (!fits(schedule)) return kInfinity;
    settle(schedule, work_, machine_);
    return judge_(schedule);
  }

  /// Turns each knob either way, and then trades one against another until `is_content`.
  template <typename Visit, typename IsContent>
  void for_each_step(const Schedule& schedule, const Visit& visit,
                     const IsContent& is_content) const {
    Schedule next;
    for (const Knob knob : knobs_) {
      if (turn_up(next = schedule, knob)) visit(next);
      if (turn_down(next = schedule, knob)) visit(next);
    }
    for (std::size_t n = 0; n < knobs_.size() && !is_content(); ++n) {
      for (const Knob other : knobs_) {
        if (!turn_down(next = schedule, knobs_[n])) break;
        if (turn_up(next, other)) visit(next);
      }
    }
  }

  double climb(Schedule& schedule) const {
    double cost = cost_of(schedule);
    Schedule best = schedule;
    while (true) {
      double least = kClearGain * cost;
      const auto has_gained = [&] { return least < kClearGain * cost; };
      const auto consider = [&](Schedule& next) {
        const double other = cost_of(next);
        if (other >= least) return;
        least = other;
        best = next;
      };
      for_each_step(schedule, consider, has_gained);
      if (!has_gained()) return cost;
      cost = least;
      schedule = best;
    }
  }

  const Workload& work_;
  const Dims& box_;
  int threads_;
  const Machine& machine_;
  const Judge& judge_;
  int wanted_;
  std::vector<Knob> knobs_;
  std::multimap<double, Schedule> found_;
};

}  // namespace

std::vector<Schedule> search(const Workload& work, const Dims& box, int threads,
                             const Machine& machine, const Judge& judge, int wanted) {
  return Search(work, box, threads, machine, judge, wanted).run();
}

}  // namespace ricci::plan::gpu
