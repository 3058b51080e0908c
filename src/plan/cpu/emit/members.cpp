#include "plan/cpu/emit/members.hpp"

#include <algorithm>
#include <ranges>

#include "plan/codegen/waves.hpp"
#include "plan/cpu/emit/emit.hpp"

namespace ricci::plan {
namespace {

class SweepWriter {
 public:
  explicit SweepWriter(Frame& frame)
      : frame_(frame),
        builder_(frame.builder()),
        sweep_(*frame.nest().sweep),
        members_(frame.nest().members()),
        boxes_(members_.size()),
        blocks_(sweep_.blocks.size()),
        now_(sweep_.times.size()) {
    for (std::size_t n = 0; n < members_.size(); ++n) {
      for (const ir::Index& index : stage(n).statement.indices)
        boxes_[n].push_back({builder_.integer(0), frame.number(index.extent)});
    }
  }

  void write() {
    Value task = builder_.task();
    part_ = task % parts();
    task = task / parts();
    for (int n = 0; n < std::ssize(members_); ++n) {
      if (sweep_.stores_parts(n, stage(n).statement)) boxes_[n].back() = {part_, part_ + 1};
    }
    for (const SharedIndex& shared : sweep_.tasks | std::views::reverse) {
      take_piece(shared, task % pieces_of(shared));
      task = task / pieces_of(shared);
    }
    write_blocks(0);
  }

 private:
  const Stage& stage(std::size_t member) const { return frame_.nest().stages[members_[member]]; }

  Value pieces_of(const SharedIndex& shared) {
    return shared.pieces == 1 ? builder_.integer(1)
                              : frame_.argument(&shared.pieces, shared.pieces);
  }

  Value parts() {
    return sweep_.parts == 1 ? builder_.integer(1) : frame_.argument(&sweep_.parts, sweep_.parts);
  }

  /// How many pieces of one of the `blocks` a task takes.
  Value turns_of(std::size_t depth) {
    const Value pieces = pieces_of(sweep_.blocks[depth]);
    return depth == 0 ? pieces / parts() : pieces;
  }

  void repeat(Value begin, Value end, const std::function<void(Value)>& body) {
    builder_.loop(begin, end, builder_.integer(1), body);
  }

  void take_piece(const SharedIndex& shared, Value number) {
    const Value extent = frame_.number(shared.extent);
    Range range = piece_of({builder_.integer(0), extent}, builder_.integer(shared.unit),
                           pieces_of(shared), number);
    if (shared.pieces > 1 && shared.longest() == 1) range = {number, number + 1};
    for (std::size_t n = 0; n < members_.size(); ++n) {
      if (shared.indices[n] >= 0) boxes_[n][shared.indices[n]] = range;
    }
  }

  void write_blocks(std::size_t depth) {
    if (depth == blocks_.size()) return write_steps(0);
    repeat(builder_.integer(0), turns_of(depth), [&](Value number) {
      blocks_[depth] = number;
      take_piece(sweep_.blocks[depth], depth == 0 ? part_ * turns_of(0) + number : number);
      write_blocks(depth + 1);
    });
  }

  void write_steps(std::size_t depth) {
    // A few rows at a time go in waves, so that the processor has other work while a step waits.
    constexpr std::int64_t kBand = 8;
    if (depth == now_.size()) return write_members();
    const Value steps = builder_.parameter(sweep_.times[depth].steps);
    if (depth + 2 != now_.size()) {
      return repeat(builder_.integer(0), steps, [&](Value step) {
        now_[depth] = step;
        write_steps(depth + 1);
      });
    }
    const Value inner = builder_.parameter(sweep_.times[depth + 1].steps);
    builder_.loop(builder_.integer(0), steps, builder_.integer(kBand), [&](Value first) {
      const Value rows = min(steps - first, kBand);
      repeat(builder_.integer(0), (rows - 1) * sweep_.skew + inner, [&](Value wave) {
        const auto [begin, end] = steps_in_wave(wave, sweep_.skew, rows, inner);
        repeat(begin, end, [&](Value row) {
          now_[depth] = first + row;
          now_[depth + 1] = wave - row * sweep_.skew;
          write_members();
        });
      });
    });
  }

  Turn turn_of(std::size_t member) {
    const ir::IndexSet reduced = reduced_indices(stage(member).statement);
    Turn turn;
    for (std::size_t n = 0; n < blocks_.size(); ++n) {
      const SharedIndex& shared = sweep_.blocks[n];
      if (ir::contains(reduced, shared.indices[member])) {
        turn.slices *= shared.pieces / (n == 0 ? sweep_.parts : 1);
        turn.is_first = both(turn.is_first, equal(blocks_[n], 0));
        turn.is_last = both(turn.is_last, equal(blocks_[n] + 1, turns_of(n)));
      } else if (turn.slices > 1) {
        turn.blocks *= shared.pieces;
        turn.block = turn.block ? turn.block * pieces_of(shared) + blocks_[n] : blocks_[n];
      }
    }
    return turn;
  }

  void write_members() {
    const Value is_needed = holds(builder_, sweep_.needed, boxes_[0], Where::Somewhere);
    for (int n = 0; n < std::ssize(members_); ++n) {
      Box box = boxes_[n];
      Value is_due = stage(n).is_stored ? builder_.boolean(true) : is_needed;
      for (std::size_t time = 0; time < now_.size(); ++time) {
        const Value position = position_at(now_[time], sweep_.times[time], n, is_due);
        const int index = index_on(stage(n).statement.target, sweep_.times[time].axes[n]);
        if (index >= 0) box[index] = {position, position + 1};
      }
      if (!stage(n).is_stored) frame_.hold(stage(n), box);
      builder_.branch(is_due, [&] { write_stage(frame_, members_[n], box, turn_of(n)); });
    }
  }

  Frame& frame_;
  loop::Builder& builder_;
  const Sweep& sweep_;
  std::vector<int> members_;
  /// By member.
  std::vector<Box> boxes_;
  /// The counters of the open loops.
  std::vector<Value> blocks_;
  std::vector<Value> now_;
  Value part_;
};

}  // namespace

void write_sweep(Frame& frame) { SweepWriter(frame).write(); }

}  // namespace ricci::plan
