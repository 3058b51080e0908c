#include "plan/gpu/banks.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "core/check.hpp"
#include "plan/codegen/haste.hpp"
#include "plan/gpu/cost.hpp"

namespace ricci::plan::gpu {
namespace {

/// So many neighbouring threads, so many elements apart.
struct Hop {
  std::int64_t count = 1;
  std::int64_t step = 0;
};

/// How the threads of a warp go through a shared array, `lanes` elements at a time each.
struct Walk {
  std::vector<Hop> strides;
  int lanes = 1;
};

/// The cycles for one element of each thread. Vectors are served a part of the warp at a time, and
/// two parts at once where they want the same words.
double bank_cycles(const Walk& walk, int element_bytes, int warp) {
  constexpr double kIssue = 0.5;
  const int words_each = std::max(walk.lanes * element_bytes / 4, 1);
  const auto turns_of = [&](int first, int end) {
    std::set<std::int64_t> words;
    for (int lane = first; lane < end; ++lane) {
      std::int64_t element = 0;
      std::int64_t rest = lane;
      for (const auto& [count, step] : walk.strides) {
        element += rest % count * step;
        rest /= count;
      }
      for (int word = 0; word < words_each; ++word)
        words.insert(element * element_bytes / 4 + word);
    }
    std::vector<int> turns(warp);
    for (const std::int64_t word : words) ++turns[(word % warp + warp) % warp];
    return std::ranges::max(turns);
  };
  const int part = std::max(warp / words_each, 1);
  double turns = 0;
  for (int first = 0; first < warp; first += part) turns += turns_of(first, first + part);
  return (std::max<double>(turns_of(0, warp), turns / 2) + kIssue) / walk.lanes;
}

int element_bytes_of(const Nest& nest, const Stage& stage) {
  return bits_of(held_element(nest, stage)) / 8;
}

/// How many of `wanted` neighbours one access takes, given that it steps by `step`.
int lanes_for(const Stage& stage, std::int64_t step, int wanted, int most) {
  int lanes = step == 1 ? std::min(wanted, most) : 1;
  for (const std::int64_t pitch : stage.pitches) {
    if (pitch > 1) lanes = std::min(lanes, even_part(static_cast<int>(pitch)));
  }
  return lanes;
}

Walk writing(const Stage& stage, int most_lanes) {
  const Schedule& schedule = stage.schedule;
  Walk walk;
  schedule.for_each_digit([&](Digit digit) {
    const int run = schedule.spreads[digit.index].run;
    const std::int64_t pitch = stage.pitches[digit.index];
    walk.strides.push_back(
        {stage.role == Role::Window ? stage.box[digit.index] / run : digit.count, pitch * run});
    walk.lanes = std::max(walk.lanes, lanes_for(stage, pitch, even_part(run), most_lanes));
  });
  return walk;
}

Walk reading(const Stage& stage, const Schedule& reader, int most_lanes) {
  Walk walk;
  reader.for_each_digit([&](Digit digit) {
    std::int64_t step = 0;
    for (std::size_t own = 0; own < stage.reach.size(); ++own) {
      // The threads that lead are taken to walk along a whole row.
      const bool is_row =
          stage.role == Role::Row && stage.reach[own].terms.empty() && stage.pitches[own] == 1;
      if (is_row && digit.index == reader.order[0]) step += 1;
      for (const ir::Affine::Term& term : stage.reach[own].terms) {
        if (term.index == digit.index) step += term.coefficient * stage.pitches[own];
      }
    }
    walk.strides.push_back({digit.count, step * reader.spreads[digit.index].run});
    walk.lanes =
        std::max(walk.lanes, lanes_for(stage, step, reader.neighbours(digit.index), most_lanes));
  });
  return walk;
}

void set_pitches(Stage& stage, const std::vector<int>& order, std::int64_t padding, int unit) {
  stage.pitches.assign(stage.box.size(), 0);
  stage.elements = 1;
  for (const int index : order) {
    if (order.size() > 1 && index == order[1]) stage.elements += padding;
    stage.pitches[index] = stage.elements;
    stage.elements *= stage.box[index];
  }
  stage.elements = round_up(stage.elements, unit);
}

std::vector<int> natural_order(const Stage& stage) {
  std::vector<int> order = stage.schedule.order;
  const ir::IndexSet kept = kept_indices(stage.statement);
  std::erase_if(order, [&](int n) { return !ir::contains(kept, n) || stage.box[n] == 1; });
  return order;
}

/// Tries each index innermost, with each padding of the rows.
void lay_out(const Nest& nest, Stage& stage, const Schedule& reader, int warp) {
  const int reads_per_write = std::max(reader.threads(~indices_of(stage.reach)), 4);
  const int bytes = element_bytes_of(nest, stage);
  const int lanes = loop::kWidestAccess / bytes;
  const std::vector<int> natural = natural_order(stage);
  std::vector<int> best_order = natural;
  int best_padding = 0;
  double least = std::numeric_limits<double>::infinity();
  // Stages in other orders read a Row too, and all suit the order in which it is written.
  const auto choices = stage.role == Role::Row ? std::min<std::ptrdiff_t>(std::ssize(natural), 1)
                                               : std::ssize(natural);
  for (std::ptrdiff_t first = 0; first < choices; ++first) {
    std::vector<int> order = natural;
    std::rotate(order.begin(), order.begin() + first, order.begin() + first + 1);
    for (const int padding : {0, lanes, 1, 2}) {
      if (2 * padding > stage.box[order[0]]) continue;
      set_pitches(stage, order, padding, lanes);
      const double cycles =
          reads_per_write * bank_cycles(reading(stage, reader, lanes), bytes, warp) +
          bank_cycles(writing(stage, lanes), bytes, warp);
      if (cycles >= least) continue;
      least = cycles;
      best_order = order;
      best_padding = padding;
    }
  }
  set_pitches(stage, best_order, best_padding, lanes);
}

/// The rows of a fragment are 16 bytes along the terms or along the factor's own index. The other
/// of the two comes next, at a pitch that gives the eight rows different banks.
void lay_out_factor(const Nest& nest, Stage& stage, const Schedule& reader) {
  const ir::IndexSet lanes_of_reader =
      ir::only(reader.inner) | ir::only(reader.row) | ir::only(reader.column);
  const auto followed = [&](int own) { return indices_of({stage.reach[own]}) & lanes_of_reader; };
  const auto may_lead = [&](int own) {
    const std::vector<ir::Affine::Term>& terms = stage.reach[own].terms;
    const auto also = [&](const Reach& other) {
      return &other != &stage.reach[own] && (indices_of({other}) & followed(own)) != 0;
    };
    return followed(own) != 0 && terms.size() == 1 && terms[0].coefficient == 1 &&
           std::ranges::none_of(stage.reach, also);
  };
  std::vector<int> order = natural_order(stage);
  const auto leader = std::ranges::find_if(order, may_lead);
  ensure(leader != order.end(), "a factor has an index for the rows of its fragments");
  std::rotate(order.begin(), leader, leader + 1);
  std::stable_partition(order.begin() + 1, order.end(),
                        [&](int own) { return followed(own) != 0; });
  const int lanes = loop::kWidestAccess / element_bytes_of(nest, stage);
  // A lane loads two TF32s side by side, or from two rows.
  const int unit = stage.is_packed || ir::contains(followed(order[0]), reader.inner) ? 8 : 4;
  const std::int64_t row = stage.box[order[0]];
  set_pitches(stage, order, (divide_up(row, unit) | 1) * unit - row, lanes);
  // Elements that would come one by one are better gathered, and stored at once.
  const auto has_run = [](const Spread& spread) { return spread.run > 1; };
  if (stage.role == Role::Window && stage.is_packed &&
      std::ranges::none_of(stage.schedule.spreads, has_run) &&
      order[0] != natural_order(stage)[0]) {
    stage.schedule.spreads[order[0]].run = lanes;
  }
}

bool is_factor_of(const Stage& stage, const Stage& reader) {
  const auto reads_it = [&](const ir::ExprPtr& read) {
    return read->access.tensor == stage.statement.target.tensor;
  };
  return reader.schedule.matrix != nullptr &&
         std::ranges::any_of(reader.statement.body->operands, reads_it);
}

/// Neighbouring threads copy neighbouring elements of the source.
std::vector<int> copying_order(const Nest& nest, const Stage& window) {
  const ir::Access& source = window.statement.body->access;
  std::vector<int> order = ir::members(all_indices(window.statement));
  std::ranges::stable_sort(order, {}, [&](int axis) {
    const auto stride = static_cast<double>(nest.tensors[source.tensor].layout.strides[axis]);
    return std::abs(stride * static_cast<double>(source.subscripts[axis].affine.coefficient(axis)));
  });
  return order;
}

}  // namespace

void lay_out_shared(Nest& nest, const Machine& machine) {
  for (Stage& stage : nest.stages) {
    if (stage.role == Role::Root) continue;
    const Stage& parent = nest.stages[stage.parent];
    if (stage.role == Role::Window) {
      stage.box = box_of(stage, parent.schedule, parent.box);
      stage.schedule.order = copying_order(nest, stage);
    }
    if (!is_factor_of(stage, parent)) {
      lay_out(nest, stage, parent.schedule, machine.warp);
    } else if (stage.role != Role::Scores) {
      stage.is_packed = parent.schedule.matrix->factors_per_word() == 2;
      lay_out_factor(nest, stage, parent.schedule);
    }
  }
}

std::int64_t bound_on_shared_bytes(const Nest& nest, const Machine& machine) {
  std::int64_t bytes = 0;
  for (int number = 0; number < std::ssize(nest.stages); ++number) {
    const Stage& stage = nest.stages[number];
    bytes += stage.elements * element_bytes_of(nest, stage) * (is_prefetched(nest, number) ? 2 : 1);
    if (stage.role == Role::Window) continue;
    if (!hasty_nodes(stage.statement).empty()) bytes += 2L * loop::kWidestAccess;
    const Schedule& schedule = stage.schedule;
    const ir::IndexSet reduced = reduced_indices(stage.statement);
    const ir::IndexSet columns = number == 0 && nest.running ? ir::only(nest.running->columns) : 0;
    std::int64_t states = schedule.threads();
    for (const int index : ir::members(kept_indices(stage.statement) & ~columns))
      states *= schedule.spreads[index].copies;
    const auto shuffles = shuffled_distances(schedule, reduced, machine).size();
    const int word = std::max(size_of(stage.statement.body->type), 4);
    const ir::Reducer reducer = stage.statement.reducer;
    const int extra = ir::finds_position(reducer)         ? 8
                      : reducer == ir::Reducer::LogSumExp ? word
                                                          : 0;
    if (schedule.threads(reduced) >> shuffles > 1)
      bytes += (states >> shuffles) * (word + extra) + 2L * loop::kWidestAccess;
    const int sharers = schedule.threads(columns);
    if (sharers > 1 && !machine.shuffles_among(sharers))
      bytes += 3 * (states * word + loop::kWidestAccess);
  }
  return bytes;
}

}  // namespace ricci::plan::gpu
