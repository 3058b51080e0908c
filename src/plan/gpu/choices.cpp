#include "plan/gpu/choices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include "plan/gpu/library_product.hpp"
#include "plan/gpu/scheduler.hpp"
#include "plan/gpu/stage_work.hpp"

namespace ricci::plan::gpu {
namespace {

/// The kernel, the row, the column, the terms of a matrix instruction and whether it prefetches.
/// Then for each index in order: its number, threads, copies, pieces, and whether whole and in
/// runs.
std::string text_of(std::ptrdiff_t kernel, const Schedule& schedule) {
  std::string text = fmt::format("{} {} {} {} {:d}", kernel, schedule.row, schedule.column,
                                 schedule.row < 0 ? -1 : schedule.inner, schedule.prefetches);
  for (const int index : schedule.order) {
    const Spread& spread = schedule.spreads[index];
    text += fmt::format("  {} {} {} {} {:d} {:d}", index, spread.threads, spread.copies,
                        spread.pieces, spread.is_whole, spread.wants_runs);
  }
  return text;
}

std::optional<Schedule> read_schedule(std::istream& text, const Nest& linked,
                                      const Target& target) {
  const std::size_t count = linked.stages[0].statement.indices.size();
  Schedule schedule{std::vector<Spread>(count)};
  text >> schedule.row >> schedule.column >> schedule.inner >> schedule.prefetches;
  for (std::size_t index = 0; text >> index && index < count;) {
    Spread& spread = schedule.spreads[index];
    text >> spread.threads >> spread.copies >> spread.pieces >> spread.is_whole >>
        spread.wants_runs;
    schedule.order.push_back(static_cast<int>(index));
  }
  const Workload work(linked, 0, Machine(target));
  if (schedule.row >= 0 && work.product) schedule.matrix = work.product->instruction;
  const bool fits = text.eof() && schedule.order.size() == count &&
                    (schedule.row < 0 || work.product) &&
                    schedule.threads() <= target.group.threads;
  return fits ? std::optional(schedule) : std::nullopt;
}

}  // namespace

std::vector<std::string> list_choices(const Partition& partition, const Target& target, int most) {
  const Kernel* longest = nullptr;
  for (const Kernel& kernel : partition.kernels) {
    if (kernel.nest.cycles > (longest != nullptr ? longest->nest.cycles : 0) &&
        !library_route(partition.tensors, kernel, target))
      longest = &kernel;
  }
  if (longest == nullptr) return {};
  const auto number = longest - partition.kernels.data();
  std::vector<std::string> choices = {text_of(number, longest->nest.stages[0].schedule)};
  for (const Schedule& other : alternatives(longest->linked, target, 2 * most)) {
    std::string text = text_of(number, other);
    if (std::ssize(choices) < most && std::ranges::count(choices, text) == 0 &&
        schedule(longest->linked, target, &other))
      choices.push_back(std::move(text));
  }
  return choices;
}

bool make_choice(Partition& partition, const Target& target, std::string_view choice) {
  std::istringstream text{std::string(choice)};
  std::size_t number = 0;
  if (!(text >> number) || number >= partition.kernels.size()) return false;
  Kernel& kernel = partition.kernels[number];
  const std::optional<Schedule> root = read_schedule(text, kernel.linked, target);
  std::optional<Nest> nest = root ? schedule(kernel.linked, target, &*root) : std::nullopt;
  if (nest) kernel.nest = std::move(*nest);
  return nest.has_value();
}

double estimate_cycles(const Partition& partition, const Target& target) {
  double cycles = 0;
  for (const Kernel& kernel : partition.kernels)
    cycles += cycles_with(kernel.linked, target, kernel.nest.stages[0].schedule);
  return cycles;
}

}  // namespace ricci::plan::gpu
