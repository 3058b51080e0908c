#include "plan/gpu/settle.hpp"

#include <bit>
#include <cmath>

namespace ricci::plan::gpu {
namespace {

/// The longest run that some access can take at once. Shared memory serves four words.
int useful_run(const Workload& work, int index) {
  int lanes = ir::contains(work.target.along, index) ? work.target.vector.lanes : 0;
  for (const Use& use : work.reads) {
    if (ir::contains(use.along, index)) lanes = std::max(lanes, use.vector.lanes);
  }
  return lanes > 0 ? lanes : 4;
}

void choose_runs(Schedule& schedule, const Workload& work, const Machine& machine) {
  int threads = 1;
  for (const int index : schedule.order) {
    Spread& spread = schedule.spreads[index];
    const bool is_kept = ir::contains(work.kept, index);
    if (schedule.row >= 0) {
      spread.run = index == schedule.column ? kSumsInRun : 1;
    } else if (spread.wants_runs && (is_kept || index == schedule.inner)) {
      spread.run = std::min(even_part(spread.copies), useful_run(work, index));
    } else {
      spread.run = is_kept && 2 * threads >= machine.warp ? spread.copies : 1;
    }
    threads *= spread.threads;
  }
}

/// Gives whether the copies of a thread share loads along it.
bool choose_inner(Schedule& schedule, const Workload& work) {
  constexpr int kWorthOfSharing = 1024;
  const bool has_fixed_order = work.stage().statement.has_fixed_order;
  int best = 0;
  bool shares_loads = false;
  for (const int index : schedule.order) {
    if (!ir::contains(work.reduced, index)) continue;
    const Spread& spread = schedule.spreads[index];
    const auto meets = [&](const Use& use) { return partner_of(use, schedule, index) >= 0; };
    const bool shares =
        spread.threads == 1 && spread.copies > 1 && std::ranges::any_of(work.reads, meets);
    const int merit = has_fixed_order ? index + 1 : spread.copies * (shares ? kWorthOfSharing : 1);
    if (merit <= best) continue;
    best = merit;
    shares_loads = shares;
    schedule.inner = index;
  }
  return shares_loads;
}

void choose_unroll(Schedule& schedule, const Workload& work, bool shares_loads) {
  constexpr int kLongestRound = 256;
  int tile = 1;
  for (const int index : schedule.order)
    tile *= ir::contains(work.kept, index) ? schedule.spreads[index].copies : 1;
  Spread& spread = schedule.spreads[schedule.inner];
  const int most = std::max(kLongestRound / tile, 1);
  const bool is_whole = spread.copies == work.stage().statement.indices[schedule.inner].extent;
  spread.run = std::min(spread.run, static_cast<int>(std::bit_floor(static_cast<unsigned>(most))));
  // Four loads are in flight at once, or eight that copies share.
  const int wanted = shares_loads ? 8 : 4 * (spread.threads > 1 ? spread.run : 1);
  schedule.unroll =
      is_whole && spread.copies <= std::min<int>(most, kLargestConstant)
          ? spread.copies
          : std::max(std::min({spread.copies, most, wanted}) / spread.run, 1) * spread.run;
}

void choose_totals(Schedule& schedule, const Workload& work, const Machine& machine) {
  const ir::Statement& statement = work.stage().statement;
  // An instruction adds its terms before they meet the accumulator.
  double terms = schedule.matrix != nullptr ? 1.0 / schedule.matrix->depth : 1;
  double chunk_terms = terms;
  for (const int index : schedule.order) {
    if (ir::contains(work.kept, index)) continue;
    const Spread& spread = schedule.spreads[index];
    terms *= static_cast<double>(
        divide_up(statement.indices[index].extent, spread.threads * spread.pieces));
    chunk_terms *= spread.copies;
  }
  const bool is_long =
      work.rounds_by_order && !statement.has_fixed_order && terms > machine.most_terms;
  // The total takes about as many terms as an accumulator at most.
  const double period =
      std::max(machine.most_terms / 4, std::exp2(std::floor(std::log2(terms) / 2)));
  schedule.chunks_per_total =
      is_long ? static_cast<std::int64_t>(std::ceil(period / chunk_terms)) : 0;
}

}  // namespace

int partner_of(const Use& use, const Schedule& schedule, int reduced) {
  for (const Reach& reach : use.cluster.reach) {
    const auto is_reduced = [&](const ir::Affine::Term& term) { return term.index == reduced; };
    if (reach.terms.size() < 2 || std::ranges::none_of(reach.terms, is_reduced)) continue;
    for (const auto& [index, coefficient] : reach.terms) {
      if (index != reduced && schedule.spreads[index].run > 1 && std::abs(coefficient) == 1)
        return index;
    }
  }
  return -1;
}

void settle(Schedule& schedule, const Workload& work, const Machine& machine) {
  if (schedule.matrix == nullptr) schedule.inner = -1;
  choose_runs(schedule, work, machine);
  if (schedule.matrix != nullptr) {
    schedule.unroll = schedule.matrix->depth;
  } else if (work.reduced != 0) {
    const bool shares_loads = choose_inner(schedule, work);
    choose_runs(schedule, work, machine);
    choose_unroll(schedule, work, shares_loads);
  }
  choose_totals(schedule, work, machine);
}

Schedule schedule_of_scores(const Schedule& root, const Workload& scores, const Machine& machine) {
  constexpr std::int64_t kLongestWhole = 256;
  constexpr std::int64_t kChunk = 64;
  const RunningMaximum& running =
      *scores.nest.running;  // NOLINT(bugprone-unchecked-optional-access)
  const int keys = running.keys;
  const int depth = running.columns;
  Schedule schedule{root.spreads, root.order, root.row, root.row >= 0 ? keys : -1};
  std::iter_swap(std::ranges::find(schedule.order, keys), std::ranges::find(schedule.order, depth));
  const int threads = root.spreads[depth].threads;
  schedule.spreads[keys] = {.threads = threads, .copies = root.spreads[keys].copies / threads};
  for (auto extra = static_cast<int>(root.order.size()); extra < std::ssize(scores.lengths);
       ++extra) {
    schedule.spreads.emplace_back();
    schedule.order.push_back(extra);
  }
  const auto suits = [&](const Product& product) {
    const int left = ir::contains(product.own[0], root.row) ? 0 : 1;
    return ir::contains(product.own[left], root.row) && ir::contains(product.own[1 - left], keys) &&
           ir::contains(product.depth & product.alone[0] & product.alone[1], depth);
  };
  if (scores.product && suits(*scores.product)) {
    schedule.matrix = scores.product->instruction;
    schedule.inner = depth;
  }
  const std::int64_t length = scores.lengths[depth];
  const std::int64_t unit = schedule.matrix != nullptr  ? schedule.matrix->depth
                            : length > kLargestConstant ? 4
                                                        : 1;
  schedule.spreads[depth] = {
      .copies = static_cast<int>(length <= kLongestWhole ? round_up(length, unit) : kChunk)};
  settle(schedule, scores, machine);
  // The rows must be the root's, whatever suits the scores.
  for (const int index : ir::members(scores.kept & ~ir::only(keys)))
    schedule.spreads[index].run = root.spreads[index].run;
  if (schedule.row < 0) schedule.spreads[keys].run = 1;
  return schedule;
}

}  // namespace ricci::plan::gpu
