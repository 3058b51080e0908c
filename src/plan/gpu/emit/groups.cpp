// Groups, boxes and tiles, as nest.hpp lays them out.
#include "plan/gpu/emit/groups.hpp"

#include <span>
#include <utility>

#include "core/check.hpp"
#include "plan/codegen/bounds.hpp"
#include "plan/gpu/emit/reduction.hpp"
#include "plan/gpu/emit/window.hpp"
#include "plan/gpu/scheduler.hpp"
#include "plan/loop/operators.hpp"

namespace ricci::plan::gpu {
namespace {

class StageWriter {
 public:
  /// `is_repeated` says whether this code stands in a loop.
  StageWriter(const StageFacts& facts, bool is_repeated)
      : facts_(facts),
        frame_(facts.frame),
        builder_(frame_.builder()),
        nest_(frame_.nest()),
        stage_(facts.stage),
        schedule_(stage_.schedule),
        is_repeated_(is_repeated),
        starts_(stage_.box.size()) {
    const std::size_t count = stage_.box.size();
    tile_ = {{std::vector<Value>(count), std::vector<Value>(count)},
             {Point(count)},
             Box(count),
             std::vector<Value>(count),
             {}};
    Value rest = frame_.thread();
    for (const int index : schedule_.order) {
      const Spread& spread = schedule_.spreads[index];
      tile_.lanes[index] = take_digit(rest, spread.threads);
      tile_.site.offsets[index] = tile_.lanes[index] * schedule_.thread_step(index);
      tile_.ranges[index] = {frame_.constant(0), frame_.extent(stage_, index)};
      if (ir::contains(facts.kept, index)) add_copies(index);
    }
    if (schedule_.threads() < nest_.threads) tile_.is_active = equal(rest, 0);
  }

  void write_root() {
    Value rest = convert(builder_.task(), frame_.index_type());
    begins_.assign(stage_.box.size(), frame_.constant(0));
    for (const int index : kept_) {
      if (schedule_.spreads[index].is_whole) continue;
      const std::int64_t span = schedule_.spreads[index].span();
      const Value count = (frame_.extent(stage_, index) + (span - 1)) / span;
      begins_[index] = (index == kept_.back() ? rest : rest % count) * span;
      rest = rest / count;
    }
    if (nest_.part >= 0) take_part(begins_[nest_.part]);
    for (int number = static_cast<int>(nest_.stages.size()); number-- > 0;) {
      if (nest_.stages[number].role != Role::Row) continue;
      write_child(number, begins_, stage_.box, false);
      builder_.barrier();
    }
    tile_loops(kept_);
  }

  void write_held() {
    begins_ = frame_.held(facts_.number).begins;
    tile_loops(kept_);
  }

 private:
  void add_copies(int index) {
    kept_.push_back(index);
    const std::vector<Point> firsts = tile_.points;
    for (int copy = 1; copy < schedule_.spreads[index].copies; ++copy) {
      for (Point point : firsts) {
        point[index] = copy * schedule_.copy_step(index);
        tile_.points.push_back(std::move(point));
      }
    }
  }

  void take_part(Value part) {
    for (const int index : schedule_.order) {
      if (ir::contains(facts_.kept, index) || pieces_of(stage_, index) == 1) continue;
      Range& range = tile_.ranges[index];
      const Value length = frame_.variable_size(stage_.box[index]);
      const Value count = (range.end + length - 1) / length;
      range.begin = part % count * length;
      range.end = range.begin + min(length, range.end - range.begin);
      part = part / count;
    }
  }

  /// For the part of this stage that has `lengths` positions from `origins` on.
  void write_child(int number, const std::vector<Value>& origins, const Dims& lengths,
                   bool is_repeated) {
    std::vector<Value> begins;
    for (const Reach& reach : nest_.stages[number].reach) {
      Value begin = frame_.size(reach.low);
      for (const auto& [index, coefficient] : reach.terms) {
        begin = begin + (origins[index] + (coefficient < 0 ? lengths[index] - 1 : 0)) * coefficient;
      }
      begins.push_back(begin);
    }
    frame_.hold(number, std::move(begins));
    const StageFacts facts(frame_, number);
    facts.stage.role == Role::Window ? emit_window(facts)
                                     : StageWriter(facts, is_repeated).write_held();
  }

  std::vector<int> children(ir::IndexSet chunked, bool moving) const {
    std::vector<int> numbers;
    for (int number = 1; number < std::ssize(nest_.stages); ++number) {
      const Stage& child = nest_.stages[number];
      if (child.parent == facts_.number && child.role != Role::Row &&
          ((indices_of(child.reach) & chunked) != 0) == moving) {
        numbers.push_back(number);
      }
    }
    return numbers;
  }

  void write_children(const std::vector<int>& numbers, const Site& site, bool is_repeated) {
    if (numbers.empty()) return;
    Dims spans;
    for (const Spread& spread : schedule_.spreads) spans.push_back(spread.span());
    // Other threads may still be reading what the last round left there.
    if (is_repeated) builder_.barrier();
    for (const int number : numbers) write_child(number, site.origins, spans, is_repeated);
    builder_.barrier();
  }

  /// `indices` has the innermost first.
  void tile_loops(std::span<const int> indices) {
    if (indices.empty()) return facts_.kept == all_indices(stage_.statement) ? map() : reduce();
    const int index = indices.back();
    const Spread& spread = schedule_.spreads[index];
    is_repeated_ = is_repeated_ || stage_.box[index] > spread.span();
    const bool ends_with_index = spread.is_whole && stage_.box[index] > spread.span();
    const Value end =
        ends_with_index ? frame_.extent(stage_, index) : frame_.constant(stage_.box[index]);
    builder_.loop(frame_.constant(0), end, frame_.constant(spread.span()), [&](Value start) {
      starts_[index] = start;
      tile_.site.origins[index] = begins_[index] + start;
      tile_loops(indices.first(indices.size() - 1));
    });
  }

  void map() {
    write_children(children(0, false), tile_.site, is_repeated_);
    Evaluator evaluator(facts_, tile_.site);
    const ir::ExprPtr& body = stage_.statement.body;
    for (const Point& point : tile_.points) evaluator.at(body, point);
    for (const Point& point : tile_.points) write(evaluator, point, evaluator.at(body, point));
  }

  void reduce() {
    Staging staging;
    staging.chunked = chunked_indices(stage_.statement, ~facts_.kept, schedule_);
    staging.has_moving_children = !children(staging.chunked, true).empty();
    staging.write = [&](const Site& site, bool moving) {
      write_children(children(staging.chunked, moving), site, is_repeated_ || moving);
    };
    emit_reduction(facts_, tile_, staging,
                   [&](Evaluator& evaluator, const Accumulator& accumulator,
                       const std::vector<State>& states) {
                     for (std::size_t n = 0; n < states.size(); ++n) {
                       const Point& point = tile_.points[n];
                       const Value result = accumulator.result(states[n]);
                       write(evaluator, point,
                             evaluator.finalise(stage_.statement.finaliser, point, result));
                       if (stage_.role == Role::Root && nest_.winners.tensor >= 0)
                         evaluator.store(nest_.winners, point, states[n].value);
                     }
                   });
  }

  void write(Evaluator& evaluator, const Point& point, Value value) const {
    if (stage_.role == Role::Root) return evaluator.store(stage_.statement.target, point, value);
    Value offset = frame_.constant(0);
    Value mask = tile_.is_active;
    for (const int index : kept_) {
      const Value local = starts_[index] + tile_.site.offsets[index] + point[index];
      offset = offset + local * stage_.pitches[index];
      if (stage_.box[index] % schedule_.spreads[index].span() != 0)
        mask = both(mask, local < stage_.box[index]);
    }
    frame_.store_held(facts_.number, offset, value, mask);
  }

  const StageFacts& facts_;
  Frame& frame_;
  loop::Builder& builder_;
  const Nest& nest_;
  const Stage& stage_;
  const Schedule& schedule_;
  bool is_repeated_;
  /// The kept indices, in the order of the threads.
  std::vector<int> kept_;
  /// By index: where the box starts, and where in it the tile does.
  std::vector<Value> begins_;
  std::vector<Value> starts_;
  Tile tile_;
};

std::int64_t count_groups(const Stage& root) {
  std::int64_t groups = 1;
  for (const int index : ir::members(kept_indices(root.statement))) {
    groups *= divide_up(root.statement.indices[index].extent, root.box[index]);
  }
  return groups;
}

}  // namespace

std::int64_t shared_bytes(const loop::Kernel& kernel) {
  std::int64_t bytes = 0;
  for (const auto& [element, count] : kernel.shared)
    bytes += round_up(count * bits_of(element) / 8, 16);
  return bytes;
}

Step emit(const Nest& nest, const Target& target) {
  const Stage& root = nest.stages[0];
  ensure(!root.statement.scatters || !root.statement.filter,
         "a GPU's updates pad and do not filter");
  Frame frame(nest, target);
  const StageFacts facts(frame, 0);
  StageWriter(facts, false).write_root();
  loop::Builder::Result result = frame.builder().finish();
  result.kernel.threads = nest.threads;
  ensure(shared_bytes(result.kernel) <= target.group.memory_bytes, "a kernel fits shared memory");

  const ir::TensorInfo& written = nest.tensors[root.statement.target.tensor];
  std::vector<int> buffers;
  for (const int tensor : frame.tensors()) {
    buffers.push_back(nest.tensors[tensor].buffer);
    result.kernel.has_aliases |=
        tensor != root.statement.target.tensor && may_alias(nest.tensors[tensor], written);
  }
  return {.code = std::move(result.kernel),
          .buffers = std::move(buffers),
          .written = written.buffer,
          .parameters = std::move(result.parameters),
          .tasks = count_groups(root),
          .check = root.statement.check};
}

}  // namespace ricci::plan::gpu
