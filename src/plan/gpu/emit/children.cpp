#include "plan/gpu/emit/children.hpp"

#include <algorithm>
#include <list>

#include "plan/gpu/emit/groups.hpp"
#include "plan/gpu/emit/window.hpp"
#include "plan/loop/operators.hpp"

namespace ricci::plan::gpu {
namespace {

Dims spans_of(const Stage& stage) {
  Dims spans;
  for (const Spread& spread : stage.schedule.spreads) spans.push_back(spread.span());
  return spans;
}

}  // namespace

std::vector<Value> begins_of(Frame& frame, int child, const std::vector<Value>& origins,
                             const Dims& lengths) {
  std::vector<Value> begins;
  for (const Reach& reach : frame.nest().stages[child].reach) {
    Value begin = frame.size(reach.low, loop::kWidestAccess / 2);
    for (const auto& [index, coefficient] : reach.terms) {
      begin = begin + (origins[index] + (coefficient < 0 ? lengths[index] - 1 : 0)) * coefficient;
    }
    begins.push_back(begin);
  }
  return begins;
}

Children::Children(const StageFacts& facts, bool is_repeated)
    : facts_(facts), frame_(facts.frame), builder_(frame_.builder()), is_repeated_(is_repeated) {
  const Nest& nest = frame_.nest();
  for (int number = 1; number < std::ssize(nest.stages); ++number) {
    const Role role = nest.stages[number].role;
    if (maker_of(nest, number) != facts.number || (role != Role::Window && role != Role::Tile))
      continue;
    Set& set = moves_with_chunks(nest, number, facts.number) ? moving_ : fixed_;
    (role == Role::Window ? set.windows : set.tiles).push_back(number);
  }
  if (!moving_.windows.empty() && is_prefetched(nest, moving_.windows[0]))
    slot_ = builder_.variable(frame_.constant(0));
}

void Children::hold(int number, const Site& site, Value slot) {
  std::vector<Value> origins = site.origins;
  const int parent = frame_.nest().stages[number].parent;
  if (parent != facts_.number) origins = begins_of(frame_, parent, origins, spans_of(facts_.stage));
  frame_.hold(number, begins_of(frame_, number, origins, spans_of(frame_.nest().stages[parent])),
              slot);
}

void Children::await_windows() {
  if (builder_.target().group.copies_ahead) builder_.await_copies();
}

void Children::write_windows(const Set& set, const Site& site) {
  for (const int number : set.windows) {
    hold(number, site);
    WindowCopy(frame_, number).write();
  }
}

void Children::write_tiles(const Set& set, const Site& site, bool is_repeated) {
  for (const int number : set.tiles) {
    hold(number, site);
    write_held_stage(frame_, number, is_repeated);
  }
}

void Children::write(const Set& set, const Site& site, bool is_repeated) {
  if (set.windows.empty() && set.tiles.empty()) return;
  // Other threads may still be reading what the last round left there.
  if (is_repeated) builder_.barrier();
  write_windows(set, site);
  if (!set.windows.empty()) await_windows();
  const auto lifts = [&](int number) { return frame_.nest().stages[number].lifts_windows; };
  if (std::ranges::any_of(set.tiles, lifts)) builder_.barrier();
  write_tiles(set, site, is_repeated);
  builder_.barrier();
}

void Children::open(const Site& first) { write(fixed_, first, is_repeated_); }

void Children::start_chunks(const Site& first) {
  if (!prefetches()) return;
  builder_.set(slot_, frame_.constant(0));
  if (is_repeated_) builder_.barrier();
  write_windows(moving_, first);
}

// With two slots one barrier is enough: whoever has passed it knows that this chunk's windows are
// whole, and that nobody still reads those of the last.
void Children::around_chunk(const Site& site, const Site& next, const std::function<void()>& use) {
  if (!prefetches()) {
    write(moving_, site, true);
    return use();
  }
  await_windows();
  builder_.barrier();
  const Value slot = builder_.get(slot_);
  const Value other = slot ^ 1;
  builder_.set(slot_, other);
  std::list<WindowCopy> copies;
  for (const int number : moving_.windows) {
    hold(number, next, other);
    copies.emplace_back(frame_, number, next.mask).start();
    hold(number, site, slot);
  }
  write_tiles(moving_, site, true);
  if (!moving_.tiles.empty()) builder_.barrier();
  use();
  for (WindowCopy& copy : copies) copy.finish();
}

void Children::close() {
  if (prefetches()) await_windows();
}

}  // namespace ricci::plan::gpu
