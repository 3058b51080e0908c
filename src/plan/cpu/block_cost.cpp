#include "plan/cpu/block_cost.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "plan/cpu/costs.hpp"
#include "plan/cpu/link_stages.hpp"

namespace ricci::plan {
namespace {

using Spread = BlockCost::Spread;
using Region = BlockCost::Region;

constexpr double kUnbounded = std::numeric_limits<double>::infinity();

struct Source {
  double per_byte = 0;
  double per_run = 0;
};

Source source_of(double bytes, const Target& target) {
  const CpuCosts& costs = costs_of(target);
  if (2 * bytes <= static_cast<double>(target.l2_bytes))
    return {costs.second_cache_byte, costs.second_cache_run};
  if (4 * bytes <= static_cast<double>(target.l3_bytes))
    return {costs.last_cache_byte, costs.last_cache_run};
  return {costs.memory_byte, costs.memory_run};
}

void widen(Spread& spread, const Reach& reach, double factor) {
  spread.fixed += factor * static_cast<double>(reach.high - reach.low);
  for (const auto& [index, coefficient] : reach.terms) {
    spread.weights.emplace_back(index, factor * std::abs(static_cast<double>(coefficient)));
  }
}

double length_of(const Spread& spread, std::span<const double> lengths) {
  double length = spread.fixed;
  for (const auto& [index, weight] : spread.weights) length += weight * (lengths[index] - 1);
  length = std::min(length, spread.most);
  return spread.step == 1 ? length : std::ceil(length / spread.step) * spread.step;
}

double points_of(const Region& region, std::span<const double> lengths) {
  double points = 1;
  for (const Spread& axis : region.axes) points *= length_of(axis, lengths);
  return points;
}

struct Runs {
  double count = 1;
  double bytes_each = 0;
};

/// The axes must be in order of stride.
Runs runs_of(const Region& region, std::span<const double> lengths) {
  if (region.is_one_run) return {1, points_of(region, lengths) * region.element_bytes};
  Runs runs{1, region.element_bytes};
  for (const Spread& axis : region.axes) {
    const double length = length_of(axis, lengths);
    if (runs.count == 1 && axis.stride <= runs.bytes_each + kLineBytes) {
      const double piece = axis.piece > 0 ? std::min(axis.piece, length) : length;
      runs.bytes_each += axis.stride * (piece - 1);
      runs.count = length / piece;
    } else {
      runs.count *= length;
    }
  }
  runs.bytes_each = std::max<double>(runs.bytes_each, kLineBytes);
  return runs;
}

bool covers(const Region& outer, const Region& inner) {
  return outer.tensor == inner.tensor &&
         std::ranges::equal(outer.axes, inner.axes, [](const Spread& a, const Spread& b) {
           return a.weights == b.weights || (a.weights.empty() && a.fixed > 1);
         });
}

ir::IndexSet indices_in(const Region& region) {
  ir::IndexSet indices = 0;
  for (const Spread& axis : region.axes) {
    for (const auto& weight : axis.weights) indices |= ir::only(weight.first);
  }
  return indices;
}

}  // namespace

BlockCost::BlockCost(const Nest& nest, int stage, const Target& target)
    : nest_(nest), number_(stage), stage_(nest.stages[stage]), target_(target) {
  for (int number = 0; number <= stage; ++number) {
    if (!is_under(nest, number, stage)) continue;
    const std::vector<Reach> reaches = reach_from(nest, number, stage);
    const ir::Statement& statement = nest.stages[number].statement;
    add_work(number, reaches);
    if (nest.stages[number].is_prepared) {
      add_panels(statement.target.tensor, reaches);
      continue;
    }
    for (const ir::ExprPtr& read : reads_of(statement)) {
      const int holder = nest.holder_of(read->access.tensor);
      if (holder < 0 || !is_under(nest, holder, stage)) add_traffic(read->access, reaches, number);
    }
    if (number == nest.root() || nest.stages[number].is_stored)
      add_traffic(statement.target, reaches, number);
  }
}

void BlockCost::add_work(int number, const std::vector<Reach>& reaches) {
  const Stage& stage = nest_.stages[number];
  int child = number;
  while (child != number_ && nest_.stages[child].parent != number_)
    child = nest_.stages[child].parent;
  Region region{.level = child == number_ ? Level::Slice : nest_.stages[child].level,
                .cycles_per_point = stage.cycles_per_point};
  Region held{.level = region.level, .is_shared = true};
  for (int index = 0; index < std::ssize(reaches); ++index) {
    const bool is_kept = std::ranges::find(stage.kept, index) != stage.kept.end();
    Spread spread{.step = is_kept ? static_cast<double>(stage.tile.span(index)) : 1,
                  .most = kUnbounded};
    widen(spread, reaches[index], 1);
    region.axes.push_back(spread);
    if (stage.level == Level::Panel) spread.most = static_cast<double>(stage.extents[index]);
    if (is_kept) held.axes.push_back(spread);
  }
  work_.push_back(std::move(region));
  if (stage.parent != number_ || stage.is_stored) return;
  // A rider's sums go out to memory, and are read back.
  if (stage.rides()) held.cycles_per_point = 8 * costs_of(target_).memory_byte;
  held.element_bytes = std::max(size_of(nest_.tensors[stage.statement.target.tensor].dtype), 4);
  for (const ir::ExprPtr& read : reads_of(stage_.statement)) {
    if (read->access.tensor == stage.statement.target.tensor)
      held.repeats |= ~indices_of(read->access);
  }
  work_.push_back(std::move(held));
}

void BlockCost::add_traffic(const ir::Access& access, const std::vector<Reach>& reaches,
                            int number) {
  const Stage& user = nest_.stages[number];
  const bool is_written = access.tensor == user.statement.target.tensor;
  const ir::TensorInfo& tensor = nest_.tensors[access.tensor];
  Region region{.tensor = access.tensor};
  if (number == number_ && !is_written) region.repeats = ~indices_of(access);
  region.element_bytes = size_of(tensor.dtype);
  for (int axis = 0; axis < tensor.layout.rank(); ++axis) {
    const auto& [affine, general, edge] = access.subscripts[axis];
    const bool is_plain = !general && edge == ir::Edge::None;
    Spread spread{
        .stride = std::abs(static_cast<double>(tensor.layout.strides[axis])) * region.element_bytes,
        .most = is_plain ? kUnbounded : static_cast<double>(tensor.layout.shape[axis])};
    for (const auto& [index, coefficient] : affine.terms) {
      widen(spread, reaches[index], std::abs(static_cast<double>(coefficient)));
    }
    for (const int index : ir::members(ir::indices_of(general))) widen(spread, reaches[index], 1);
    for (const auto& [index, weight] : spread.weights) {
      const bool goes_by_panel = user.level == Level::Panel ? user.parent == number_ : is_written;
      if (goes_by_panel && ir::contains(stage_.panel, index)) {
        spread.piece = weight * static_cast<double>(stage_.tile.span(index));
      }
    }
    if (spread.stride != 0) region.axes.push_back(std::move(spread));
  }
  std::ranges::stable_sort(region.axes, {}, &Spread::stride);
  const auto in_region = [&](int index) { return ir::contains(indices_in(region), index); };
  region.level = std::ranges::any_of(stage_.reduced, in_region) ? Level::Slice : Level::Block;

  for (Region& known : traffic_) {
    if (!covers(known, region) && !covers(region, known)) continue;
    if (!covers(known, region)) known = region;
    known.is_shared = known.is_shared || nest_.stages.size() > 1;
    return;
  }
  traffic_.push_back(std::move(region));
}

void BlockCost::add_panels(int tensor, const std::vector<Reach>& reaches) {
  Region region{.level = Level::Slice, .tensor = tensor, .is_one_run = true};
  region.element_bytes = size_of(nest_.tensors[tensor].dtype);
  for (const Reach& reach : reaches)
    widen(region.axes.emplace_back(Spread{.most = kUnbounded}), reach, 1);
  traffic_.push_back(std::move(region));
}

std::vector<double> BlockCost::bytes_by_outer_index() const {
  std::vector<double> bytes(stage_.extents.size());
  for (const Region& region : traffic_) {
    const double own = bytes_of(nest_.tensors[region.tensor]);
    if (region.is_one_run || own > static_cast<double>(target_.l3_bytes)) continue;
    std::pair<double, int> outermost = {0, -1};
    for (const Spread& axis : region.axes) {
      for (const auto& [index, weight] : axis.weights) {
        if (stage_.extents[index] > 1)
          outermost = std::max(outermost, {axis.stride * weight, index});
      }
    }
    if (outermost.second >= 0) bytes[outermost.second] += own;
  }
  return bytes;
}

double BlockCost::passes_over(const Region& region, std::span<const double> lengths) const {
  double passes = region.is_shared ? 2 : 1;
  for (const int index : stage_.kept) {
    if (!ir::contains(region.repeats, index)) continue;
    passes *= std::ceil(lengths[index] / static_cast<double>(stage_.tile.span(index)));
  }
  return passes;
}

double BlockCost::cycles(std::span<const double> pieces, std::span<const double> lengths,
                         double parts) const {
  double blocks = parts;
  double slices = 1 / parts;
  double elements = 1;
  for (const int index : stage_.kept) {
    blocks *= pieces[index];
    elements *= lengths[index];
  }
  for (const int index : stage_.reduced) slices *= pieces[index];
  const auto times = [&](const Region& region) {
    return region.level == Level::Block ? blocks : blocks * slices;
  };

  const CpuCosts& costs = costs_of(target_);
  const double room = static_cast<double>(target_.l2_bytes) * costs.cache_share;
  double total = 0;
  // The bytes that should stay in the cache, and how many are read again if they do not.
  double resident = 0;
  double revisited = 0;
  // Those that one stage leaves for the next.
  double handed_on = 0;
  if (slices > 1) {
    const double per_element =
        stage_.tile.lanes_reduce ? costs.carried_lanes : costs.carried_vector / stage_.tile.lanes;
    total += blocks * slices * elements * per_element;
    resident = elements * 4;
    revisited = blocks * slices * resident * 2;
  }
  double scratch = resident;
  for (const Region& region : work_) {
    const double points = points_of(region, lengths);
    total += times(region) * (points * region.cycles_per_point + costs.stage);
    if (region.element_bytes == 0) continue;
    scratch += points * region.element_bytes;
    resident += points * region.element_bytes;
    // A panel is read again so soon that nothing else can push it out.
    if (region.level == Level::Panel && points * region.element_bytes <= room) continue;
    revisited += times(region) * points * region.element_bytes * passes_over(region, lengths);
  }
  for (const Region& region : traffic_) {
    const bool is_near = nest_.sweep && nest_.holder_of(region.tensor) >= 0;
    const Source source = source_of(is_near ? 0 : bytes_of(nest_.tensors[region.tensor]), target_);
    const auto [count, bytes_each] = runs_of(region, lengths);
    total += times(region) * count * (bytes_each * source.per_byte + source.per_run);
    const double passes = passes_over(region, lengths);
    if (passes == 1) continue;
    resident += count * bytes_each;
    if (region.is_shared) handed_on += times(region) * count * bytes_each;
    revisited += times(region) * count * bytes_each * (passes - 1);
  }

  if (resident > room) {
    const double misses = std::min(std::log2(resident / room), 1.0);
    const double waits = revisited * misses * source_of(2 * resident, target_).per_byte;
    // Arithmetic goes on while these bytes are on their way.
    total += std::max(waits / 3, waits - total / 2);
  }
  if (resident > static_cast<double>(target_.l1_bytes)) {
    // The next block is prefetched meanwhile, and needs room too.
    total += revisited * costs.revisited_byte +
             handed_on * costs.second_cache_byte * (1 + 2 * std::min(resident / room, 1.0));
  }
  // The scratch budget: more is only worth it where nothing else will do.
  return total * std::max(1.0, std::sqrt(scratch / (2 * room)));
}

}  // namespace ricci::plan
