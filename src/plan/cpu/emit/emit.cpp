// The loops around the tiles: tasks, blocks, slices and panels, as nest.hpp lays them out.
#include "plan/cpu/emit/emit.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <map>
#include <span>
#include <utility>

#include "plan/codegen/bounds.hpp"
#include "plan/cpu/emit/members.hpp"
#include "plan/cpu/emit/ragged_loops.hpp"
#include "plan/cpu/emit/tile.hpp"
#include "plan/cpu/skipping.hpp"
#include "plan/loop/operators.hpp"

namespace ricci::plan {
namespace {

Value units_in(Range range, Value unit) { return (range.end - range.begin + unit - 1) / unit; }

class StageWriter {
 public:
  StageWriter(Frame& frame, int number)
      : frame_(frame),
        builder_(frame.builder()),
        number_(number),
        stage_(frame.nest().stages[number]),
        facts_(frame, stage_),
        fresh_(stage_.extents.size()) {}

  void write_task() {
    box_ = root_box();
    Value task = in_groups(builder_.task());
    for (auto index = stage_.kept.rbegin(); index != stage_.kept.rend(); ++index) {
      if (ir::contains(stage_.in_turn, *index)) continue;
      const Cut& cut = stage_.cuts[*index];
      const bool is_fixed = cut.pieces == 1 && box_[*index].end.as_integer();
      const Value count = is_fixed ? builder_.integer(1) : builder_.parameter(cut.pieces);
      const std::optional<Range> balanced =
          balanced_piece(facts_, box_, *index, count, task % count);
      box_[*index] = balanced
                         ? *balanced
                         : piece_of(box_[*index], frame_.number(cut.unit), count, task % count);
      pieces_[*index] = {task % count, count};
      task = task / count;
    }
    if (const Split& split = frame_.nest().split; split.parts > 1) {
      box_[split.reduced] =
          piece_of(box_[split.reduced], frame_.number(stage_.cuts[split.reduced].unit),
                   frame_.argument(&split.parts, split.parts), box_[split.kept].begin);
    }
    const Value yes = builder_.boolean(true);
    for_each_piece(ir::members(stage_.in_turn), yes, yes, [&](Value, Value) { write_block(); });
  }

  void write_box(Box box, const Turn& turn) {
    box_ = std::move(box);
    turn_ = turn;
    const Value yes = builder_.boolean(true);
    for_each_piece(stage_.kept, yes, yes, [&](Value, Value) { write_block(); });
  }

 private:
  /// Called with whether the piece is the first and the last of all.
  using PieceBody = std::function<void(Value, Value)>;

  /// From the order of the nest's affinity to that of the loops, which is kept within a group.
  Value in_groups(Value task) const {
    const auto [index, groups] = frame_.nest().affinity;
    std::int64_t outer = 1;
    std::int64_t inner = 1;
    bool is_inner = false;
    for (const int kept : stage_.kept) {
      is_inner = is_inner || kept == index;
      (is_inner ? inner : outer) *= stage_.shares(kept);
    }
    if (groups == 1 || outer == 1) return task;
    const Value run = builder_.parameter(inner / groups);
    const Value runs = builder_.parameter(outer);
    return task / run % runs * builder_.parameter(inner) + task / run / runs * run + task % run;
  }

  /// A short index that takes several tiles is an argument too: nothing is gained by fixing it.
  Box root_box() {
    Box box;
    for (int index = 0; index < std::ssize(stage_.extents); ++index) {
      const std::int64_t& extent = ir::contains(stage_.sparse, index)
                                       ? stage_.statement.indices[index].extent
                                       : stage_.extents[index];
      const bool is_fixed = index == stage_.tile.vector_index() ||
                            extent <= stage_.tile.span(index) ||
                            std::ranges::count(stage_.reduced, index) > 0;
      box.push_back(
          {builder_.integer(0), is_fixed ? frame_.number(extent) : builder_.parameter(extent)});
    }
    return box;
  }

  void for_each_piece(std::span<const int> indices, Value is_first, Value is_last,
                      const PieceBody& body) {
    if (indices.empty()) return body(is_first, is_last);
    const Cut& cut = stage_.cuts[indices[0]];
    if (cut.pieces == 1) return for_each_piece(indices.subspan(1), is_first, is_last, body);
    const Range range = box_[indices[0]];
    const Value unit = frame_.number(cut.unit);
    const Value units = frame_.argument(&cut.units, cut.units);
    const Value count =
        max(min((units_in(range, unit) + units - 1) / units, (range.end - range.begin) / unit), 1);
    builder_.loop(builder_.integer(0), count, builder_.integer(1), [&](Value number) {
      box_[indices[0]] = piece_of(range, unit, count, number);
      for_each_piece(indices.subspan(1), is_first & equal(number, 0),
                     is_last & equal(number + 1, count), body);
    });
    box_[indices[0]] = range;
  }

  /// Under which a rider stores its sums over the present block.
  Range part_of(const Stage& rider) const {
    Value part = builder_.integer(0);
    for (const int index : rider.reduced) {
      const auto& [number, count] = pieces_.at(rider.partners[index]);
      part = part * count + number;
    }
    return {part, part + 1};
  }

  /// False where the guard is known to fail throughout the box.
  Value may_reduce() const {
    Value passes = holds(builder_, facts_.guard_constraints, box_, Where::Somewhere);
    Evaluator evaluator(facts_, corner());
    for (const ir::ExprPtr& condition : facts_.guard_conditions) {
      if (facts_.indices.at(condition.get()) == 0) passes = passes & evaluator.at(condition, {});
    }
    return passes;
  }

  Site corner() const {
    Site site;
    for (const Range& range : box_) site.positions.push_back(range.begin);
    return site;
  }

  void write_children(Level level) {
    for (int number = 0; number < number_; ++number) {
      const Stage& child = frame_.nest().stages[number];
      if (child.parent != number_ || child.level != level) continue;
      Box box;
      for (const Reach& reach : child.reach) {
        const Range range = range_over(builder_, reach.terms, box_);
        box.push_back(
            {range.begin + frame_.number(reach.low), range.end + frame_.number(reach.high)});
      }
      if (child.is_prepared) {
        frame_.find_panel(child, box);
        continue;
      }
      if (child.rides()) {
        box.push_back(part_of(child));
      } else if (!child.is_stored) {
        frame_.hold(child, box);
      }
      // Only the terms of the reduction read a pack.
      Value is_needed = builder_.boolean(true);
      if (child.is_pack) is_needed = may_reduce();
      if (child.is_pack && stage_.box)
        is_needed = is_needed & holds(builder_, facts_.constraints, box_, Where::Somewhere);
      builder_.branch(is_needed, [&] { StageWriter(frame_, number).write_box(box, {}); });
    }
  }

  /// Leaves out the slices that the constraints rule out for the whole block. What is left starts
  /// on a unit and has one at least, as the tiles of children need.
  void narrow_slices() {
    for (const int index : stage_.reduced) {
      if (stage_.cuts[index].pieces == 1) continue;
      const Range all = box_[index];
      const Range needed = narrowed(builder_, facts_.constraints, index, box_);
      if (needed.begin.id == all.begin.id && needed.end.id == all.end.id) continue;
      const Value unit = frame_.number(stage_.cuts[index].unit);
      const Value first = max(min(needed.begin, all.end - unit) - all.begin, 0);
      const Value begin = all.begin + first / unit * unit;
      const Value units = max(units_in({begin, needed.end}, unit), 1);
      box_[index] = {begin, min(begin + units * unit, all.end)};
    }
  }

  void write_block() {
    const Box whole = box_;
    write_children(Level::Block);
    narrow_slices();
    carry_ = reserve_carry(facts_, turn_);
    const Value yes = builder_.boolean(true);
    for_each_piece(stage_.reduced, both(yes, turn_.is_first), both(yes, turn_.is_last),
                   [&](Value is_first, Value is_last) {
                     write_children(Level::Slice);
                     carry_.is_first = is_first;
                     carry_.is_last = is_last;
                     if (carry_.values) carry_.used = builder_.variable(builder_.integer(0));
                     write_tiles(0);
                   });
    box_ = whole;
  }

  /// The part of a row that whole tiles cover, if they start on a line of the target.
  Range between_fringes(int column) {
    const Address start = Evaluator(facts_, corner()).address(stage_.statement.target, {});
    const Value to_line = -start.first() & (8 * kLineBytes / bits_of(start.place->element) - 1);
    const Range row = box_[column];
    const Value begin = min(row.begin + to_line, row.end);
    return {begin, row.end - (row.end - begin) % stage_.tile.column.span()};
  }

  void write_fringes(int column, Range middle) {
    const Range row = box_[column];
    builder_.loop(builder_.integer(0), builder_.integer(2), builder_.integer(1), [&](Value side) {
      const Value end = select(equal(side, 0), middle.begin, row.end);
      builder_.loop(select(equal(side, 0), row.begin, middle.end), end,
                    builder_.integer(stage_.tile.lanes), [&](Value position) {
                      box_[column] = {position, end};
                      emit_fringe(facts_, box_, fresh_);
                    });
    });
    box_[column] = row;
  }

  void write_tiles(std::size_t depth) {
    if (depth > 0 && depth == static_cast<std::size_t>(std::popcount(stage_.panel)))
      write_children(Level::Panel);
    if (depth == stage_.kept.size()) return emit_tile(facts_, box_, fresh_, carry_);
    const int index = stage_.kept[depth];
    const Range range = box_[index];
    const std::int64_t span = std::min(stage_.tile.span(index), stage_.extents[index]);
    const auto tile_at = [&](Value position, Value fresh) {
      box_[index] = {position, position + span};
      fresh_[index] = fresh;
      write_tiles(depth + 1);
      box_[index] = range;
    };
    const auto ragged = std::ranges::find(facts_.ragged, index, &RaggedRange::index);
    const bool follows =
        ragged != facts_.ragged.end() && span == 1 && !varies_in(stage_.tile, *ragged);
    if (follows || ir::contains(stage_.sparse, index)) {
      Evaluator evaluator(facts_, corner());
      const Range own = follows ? narrowed(*ragged, range, evaluator, {Point{}}) : range;
      return builder_.loop(own.begin, own.end, builder_.integer(1),
                           [&](Value position) { tile_at(position, position); });
    }
    if (span == stage_.extents[index]) return tile_at(range.begin, range.begin);

    if (index == stage_.tile.column.index && streaming_of(facts_) == Streaming::BetweenFringes) {
      const Range middle = between_fringes(index);
      builder_.loop(middle.begin, middle.end, builder_.integer(span),
                    [&](Value start) { tile_at(start, start); });
      return write_fringes(index, middle);
    }
    const auto length = (range.end - range.begin).as_integer();
    const bool divides = span == 1 || (length && *length % span == 0);
    builder_.loop(range.begin, range.end, builder_.integer(span), [&](Value start) {
      tile_at(divides ? start : min(start, range.end - span), start);
    });
  }

  Frame& frame_;
  loop::Builder& builder_;
  int number_;
  const Stage& stage_;
  StageFacts facts_;
  /// The ranges that the code being written covers.
  Box box_;
  std::vector<Value> fresh_;
  /// By kept index of the root: which piece the task has, of how many.
  std::map<int, std::pair<Value, Value>> pieces_;
  Turn turn_;
  Carry carry_;
};

}  // namespace

Range piece_of(Range range, Value unit, Value count, Value number) {
  if (count.as_integer() == 1) return range;
  const Value units = units_in(range, unit);
  const auto start = [&](Value piece) {
    return range.begin + (piece * (units / count) + max(piece - (count - units % count), 0)) * unit;
  };
  return {start(number), min(start(number + 1), range.end)};
}

void write_stage(Frame& frame, int number, Box box, const Turn& turn) {
  StageWriter(frame, number).write_box(std::move(box), turn);
}

Step emit(const Nest& nest, const Target& target) {
  Frame frame(nest, target);
  nest.sweep ? write_sweep(frame) : StageWriter(frame, nest.root()).write_task();
  auto [kernel, parameters] = frame.builder().finish();

  const Stage& root = nest.stages.back();
  Step step{.code = std::move(kernel),
            .buffers = frame.buffers(),
            .written = nest.tensors[root.statement.target.tensor].buffer,
            .parameters = std::move(parameters),
            .scratch_bytes = frame.scratch_bytes(),
            .check = check_of(root.statement)};
  if (nest.sweep) {
    for (const SharedIndex& shared : nest.sweep->tasks) step.tasks *= shared.pieces;
    step.tasks *= nest.sweep->parts;
    step.needs_its_sizes = true;
  } else {
    for (const int index : root.kept) step.tasks *= root.shares(index);
  }
  return step;
}

}  // namespace ricci::plan
