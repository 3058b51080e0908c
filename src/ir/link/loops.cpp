#include "ir/link/loops.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <set>

#include "core/check.hpp"
#include "ir/rewrite/cycles.hpp"
#include "ir/rewrite/edit.hpp"
#include "ir/rewrite/rewrite.hpp"

namespace ricci::ir {
namespace {

enum class Where : std::uint8_t { Before, Inside, After };

/// How many bytes the access moves for a step of `index`.
std::int64_t advance_of(const Program& program, const Access& access, int index) {
  std::int64_t advance = 0;
  for (std::size_t axis = 0; axis < access.subscripts.size(); ++axis) {
    advance += access.subscripts[axis].affine.coefficient(index) *
               program.tensors[access.tensor].layout.strides[axis];
  }
  return advance * size_of(program.tensors[access.tensor].dtype);
}

/// The first and the last statement that touch each memory. A result counts as used for ever.
struct Lives {
  explicit Lives(const Program& program) : first(program.tensors.size(), -1), last(first) {
    const int count = static_cast<int>(program.statements.size());
    for (int n = 0; n < count; ++n) {
      for (const Access& access : accesses_of(program.statements[n])) {
        const TensorInfo& tensor = program.tensors[access.tensor];
        if (first[tensor.buffer] < 0 && tensor.argument < 0) first[tensor.buffer] = n;
        last[tensor.buffer] = n;
      }
    }
    for (const int result : program.results) last[result] = count;
  }

  /// It is -1 for an argument.
  std::vector<int> first;
  std::vector<int> last;
};

/// Decides which statements of a loop's range run in each step, and by which of their indices.
class Sorter {
 public:
  Sorter(const Program& program, const Loop& loop, const Lives& lives, int first, int end)
      : program_(program),
        loop_(loop),
        lives_(lives),
        cycles_(find_cycles(std::span(program.statements).subspan(first, end - first))),
        first_(first),
        end_(end),
        advances_(loop.carried.begin(), loop.carried.end()),
        places_(end - first, Where::Before),
        times_(end - first, -1) {
    const std::vector<bool> feeds_back = find_feeders();
    for (int n = first; n < end; ++n) place(n, feeds_back[n - first]);
    for (int n = end - 1; n >= first; --n) try_drawing_in(n);
  }

  Where place_of(int position) const { return places_[position - first_]; }
  int time_of(int position) const { return times_[position - first_]; }

  /// The axis of the steps, or -1.
  int time_axis(const TensorInfo& tensor) const {
    const auto known = advances_.find(tensor.buffer);
    for (int axis = 0; known != advances_.end() && axis < tensor.layout.rank(); ++axis) {
      if (tensor.layout.strides[axis] * size_of(tensor.dtype) == known->second &&
          tensor.layout.shape[axis] == loop_.steps)
        return axis;
    }
    return -1;
  }

 private:
  int memory_of(const Access& access) const { return program_.tensors[access.tensor].buffer; }
  bool closes(const Statement& statement) const {
    return statement.call >= loop_.first_closing_call;
  }

  /// The statements of a recurrence stay together, and so each counts the accesses of all.
  std::span<const Statement> company_of(int position) const {
    const auto [first, end] = cycles_[position - first_];
    return std::span(program_.statements).subspan(first_ + first, end - first);
  }

  std::vector<Access> accesses_around(int position) const {
    std::vector<Access> accesses;
    for (const Statement& statement : company_of(position))
      std::ranges::move(accesses_of(statement), std::back_inserter(accesses));
    return accesses;
  }

  /// Those that the next step, or a check, must wait for.
  std::vector<bool> find_feeders() const {
    std::vector<bool> feeds(end_ - first_);
    std::set<int> touched;
    std::set<int> written;
    for (int n = end_ - 1; n >= first_; --n) {
      const Statement& statement = program_.statements[n];
      const std::vector<Access> accesses = accesses_around(n);
      const auto is_touched = [&](const Statement& each) {
        return touched.contains(memory_of(each.target));
      };
      const auto is_overwritten = [&](const Access& each) {
        return written.contains(memory_of(each));
      };
      if (!closes(statement) && !(statement.check() && !statement.check()->describe) &&
          std::ranges::none_of(company_of(n), is_touched) &&
          std::ranges::none_of(accesses, is_overwritten)) {
        continue;
      }
      feeds[n - first_] = true;
      written.insert(memory_of(statement.target));
      for (const Access& access : accesses) touched.insert(memory_of(access));
    }
    return feeds;
  }

  /// The index along which every access to memory with steps goes from step to step, or -1.
  int find_time(const Statement& statement) const {
    const std::vector<Access> accesses = accesses_of(statement);
    // What a step leaves for the next may come from no such memory, but it reduces just the time.
    for (const int index :
         members(closes(statement) ? reduced_indices(statement) : all_indices(statement))) {
      const auto follows = [&](const Access& access) {
        const auto known = advances_.find(memory_of(access));
        return known == advances_.end() || advance_of(program_, access, index) == known->second;
      };
      if (statement.indices[index].extent == loop_.steps && std::ranges::all_of(accesses, follows))
        return index;
    }
    return -1;
  }

  /// Whether it does about as much work as it reads, so that one launch for all steps gains little.
  static bool is_light(const Statement& statement) {
    if (statement.recurs()) return false;
    return !reduces(statement) ||
           std::ranges::any_of(reads_of(statement), [&](const ExprPtr& read) {
             return indices_of(read->access) == all_indices(statement);
           });
  }

  void place(int position, bool feeds_back) {
    const Statement& statement = program_.statements[position];
    const std::vector<Access> accesses = accesses_around(position);
    const int target = memory_of(statement.target);
    const auto is_late = [&](const Access& each) {
      return written_after_.contains(memory_of(each));
    };
    const auto has_steps = [&](const Access& each) { return advances_.contains(memory_of(each)); };
    const bool is_dependent = std::ranges::any_of(accesses, has_steps);
    // Before the loop, a write would change what an earlier statement of the step has yet to read.
    const bool must_wait = std::ranges::any_of(accesses, is_late) || read_after_.contains(target) ||
                           (!is_dependent && !closes(statement) && read_inside_.contains(target));
    if (!must_wait && !is_dependent && !closes(statement)) return;
    if (program_.tensors[statement.target.tensor].layout.size() == 0) return;
    const int time = must_wait ? -1 : find_time(statement);
    const std::int64_t advance = time < 0 ? 0 : advance_of(program_, statement.target, time);
    const bool can_step = time >= 0 && (advance != 0 || closes(statement) || statement.check());
    if (can_step && (feeds_back || (is_light(statement) && lives_.first[target] >= first_))) {
      places_[position - first_] = Where::Inside;
      times_[position - first_] = time;
      if (advance != 0) advances_.try_emplace(target, advance);
      for (const Access& access : accesses) read_inside_.insert(memory_of(access));
      return;
    }
    if (feeds_back) {
      fail("scan: the next step needs {}, which is computed from all steps together",
           program_.tensors[statement.target.tensor].name);
    }
    places_[position - first_] = Where::After;
    written_after_.insert(target);
    for (const Access& access : accesses) read_after_.insert(memory_of(access));
  }

  /// A map that only the steps use is computed there too, and so needs no memory for all of them.
  /// The scatters into its target come along.
  void try_drawing_in(int position) {
    const Statement& map = program_.statements[position];
    const int target = memory_of(map.target);
    if (place_of(position) != Where::Before || reduces(map) || goes_in_order(map) ||
        lives_.first[target] != position || lives_.last[target] >= end_ ||
        !makes_whole_target(map, program_.tensors[map.target.tensor])) {
      return;
    }
    std::vector<int> drawn = {position};
    std::set<int> inputs;
    for (const ExprPtr& read : reads_of(map)) inputs.insert(memory_of(read->access));
    std::set<std::int64_t> advances;
    for (int later = position + 1; later < end_; ++later) {
      const Statement& other = program_.statements[later];
      if (inputs.contains(memory_of(other.target))) return;
      if (other.scatters() && memory_of(other.target) == target &&
          place_of(later) == Where::Before) {
        drawn.push_back(later);
        for (const ExprPtr& read : reads_of(other)) inputs.insert(memory_of(read->access));
        continue;
      }
      for (const Access& access : accesses_of(other)) {
        if (memory_of(access) != target) continue;
        if (place_of(later) != Where::Inside) return;
        advances.insert(advance_of(program_, access, time_of(later)));
      }
    }
    if (advances.size() != 1 || *advances.begin() == 0) return;
    const bool is_new = advances_.try_emplace(target, *advances.begin()).second;
    if (std::ranges::any_of(drawn, [&](int n) { return find_time(program_.statements[n]) < 0; })) {
      if (is_new) advances_.erase(target);
      return;
    }
    for (const int n : drawn) {
      places_[n - first_] = Where::Inside;
      times_[n - first_] = find_time(program_.statements[n]);
    }
  }

  const Program& program_;
  const Loop& loop_;
  const Lives& lives_;
  std::vector<Cycle> cycles_;
  int first_;
  int end_;
  /// By memory that each step has a part of: the bytes between those parts.
  std::map<int, std::int64_t> advances_;
  std::set<int> read_inside_;
  std::set<int> written_after_;
  std::set<int> read_after_;
  std::vector<Where> places_;
  std::vector<int> times_;
};

/// Statements that run together, with the sorter of their loop if they are its steps.
struct Stretch {
  std::vector<int> positions = {};
  const Loop* loop = nullptr;
  std::optional<Sorter> sorter = {};
};

class SegmentMaker {
 public:
  /// `users` has, by memory, the stretches that touch it.
  SegmentMaker(const Program& whole, const std::vector<std::set<int>>& users,
               const Stretch& stretch, int number)
      : whole_(whole), users_(users), stretch_(stretch), number_(number) {
    for (int n = 0; n < std::ssize(whole.tensors); ++n) {
      if (whole.tensors[n].buffer != n) viewed_.insert(whole.tensors[n].buffer);
    }
  }

  Segment run() && {
    Program& program = segment_.program;
    program.scalars = whole_.scalars;
    program.is_linked = true;
    for (const int position : stretch_.positions) add(position);
    if (stretch_.loop != nullptr) {
      segment_.steps = stretch_.loop->steps;
      segment_.is_reversed = stretch_.loop->is_reversed;
    }
    mark_aliases();
    return std::move(segment_);
  }

 private:
  /// Whether the segment allocates the memory. A step keeps only its own part of it.
  bool owns(int memory) const {
    const TensorInfo& base = whole_.tensors[memory];
    if (base.argument >= 0 || *users_[memory].begin() != number_) return false;
    if (!stretch_.sorter) return true;
    const int axis = stretch_.sorter->time_axis(base);
    // Taking out an inner axis changes the strides, which views count on.
    return users_[memory].size() == 1 &&
           (base.layout.rank() == 0 || axis == 0 || (axis > 0 && !viewed_.contains(memory)));
  }

  /// The axis of the steps, if a step has the tensor to itself and so need not keep that, or -1.
  int dropped_axis(int tensor) const {
    const TensorInfo& own = whole_.tensors[tensor];
    return stretch_.sorter && own.buffer == tensor && owns(tensor) && !viewed_.contains(tensor)
               ? stretch_.sorter->time_axis(own)
               : -1;
  }

  int tensor_for(int original, std::int64_t advance) {
    const int memory = whole_.tensors[original].buffer;
    if (owns(memory)) advance = 0;
    if (const auto known = numbers_.find({original, advance}); known != numbers_.end())
      return known->second;
    std::vector<TensorInfo>& tensors = segment_.program.tensors;
    TensorInfo own = whole_.tensors[original];
    if (const int axis = stretch_.sorter ? stretch_.sorter->time_axis(own) : -1; axis >= 0)
      own.layout.shape[axis] = 1;
    if (const int axis = dropped_axis(original); axis >= 0)
      own.layout.shape.erase(own.layout.shape.begin() + axis);
    if (original != memory) {
      own.buffer = tensor_for(memory, advance);
      own.argument = tensors[own.buffer].argument;
    } else {
      own.buffer = static_cast<int>(tensors.size());
      own.argument = owns(memory) ? -1 : static_cast<int>(segment_.arguments.size());
      if (own.argument >= 0) segment_.arguments.push_back({memory, advance});
      if (own.argument < 0) own.layout = dense_layout(own.layout.shape);
      if (own.argument < 0 && *users_[memory].rbegin() > number_) {
        segment_.results.push_back(memory);
        segment_.program.results.push_back(own.buffer);
      }
    }
    own.alias_view = static_cast<int>(tensors.size());
    tensors.push_back(std::move(own));
    return numbers_[{original, advance}] = tensors.back().alias_view;
  }

  void add(int position) {
    const int time = stretch_.sorter ? stretch_.sorter->time_of(position) : -1;
    Statement statement = rewrite_accesses(whole_.statements[position], [&](Access access) {
      const int axis = dropped_axis(access.tensor);
      access.tensor = tensor_for(access.tensor, time < 0 ? 0 : advance_of(whole_, access, time));
      if (axis >= 0) access.subscripts.erase(access.subscripts.begin() + axis);
      return access;
    });
    if (time >= 0) {
      statement = with_indices(statement, all_indices(statement) & ~only(time));
      if (int* along = sorted_index_of(statement); along != nullptr && *along > time) --*along;
    }
    segment_.program.statements.push_back(std::move(statement));
  }

  /// One memory may come as several arguments, which advance differently.
  void mark_aliases() {
    std::map<int, int> count;
    for (const Segment::Argument& argument : segment_.arguments) ++count[argument.memory];
    for (TensorInfo& tensor : segment_.program.tensors) {
      if (tensor.argument < 0) continue;
      const int memory = segment_.arguments[tensor.argument].memory;
      tensor.alias_group = tensor.alias_group >= 0 ? 2 * tensor.alias_group
                           : count[memory] > 1     ? 2 * memory + 1
                                                   : -1;
    }
  }

  const Program& whole_;
  const std::vector<std::set<int>>& users_;
  const Stretch& stretch_;
  int number_;
  std::map<std::pair<int, std::int64_t>, int> numbers_;
  std::set<int> viewed_;
  Segment segment_;
};

/// What the next step reads is needed, though no later statement may read it.
Program without_unused(Program program, std::span<const Loop> loops) {
  const std::vector<int> results = program.results;
  for (const Statement& statement : program.statements) {
    const auto is_closed_by = [&](const Loop& loop) {
      return loop.first_closing_call <= statement.call && statement.call < loop.end_call;
    };
    if (std::ranges::any_of(loops, is_closed_by))
      program.results.push_back(program.tensors[statement.target.tensor].buffer);
  }
  program = drop_unused(std::move(program));
  program.results = results;
  return program;
}

/// Reads the source of each broadcast argument in its place, since a loop would need it for all its
/// steps.
Program without_broadcasts(Program program) {
  std::vector<int> writers(program.tensors.size());
  for (const Statement& statement : program.statements)
    ++writers[program.tensors[statement.target.tensor].buffer];
  std::map<int, Statement> broadcasts;
  for (Statement& statement : program.statements) {
    if (goes_in_order(statement)) continue;
    statement = rewrite(statement, [&](const ExprPtr&, const ExprPtr& node) {
      const auto found = broadcasts.find(node->access.tensor);
      if (found == broadcasts.end() || !is_affine(node->access)) return node;
      Substitution point(found->second.indices.size());
      for (int axis = 0; axis < std::ssize(node->access.subscripts); ++axis) {
        if (const int index = index_on(found->second.target, axis); index >= 0)
          point[index] = node->access.subscripts[axis].affine;
      }
      return substitute(found->second.body, point);
    });
    const Expr& body = *statement.body;
    const TensorInfo& target = program.tensors[statement.target.tensor];
    if (body.op == Op::Read && is_affine(body.access) && body.dtype == target.dtype &&
        std::holds_alternative<MapReduce>(statement.kind) && statement.write == Write::Define &&
        !statement.filter && !statement.finaliser && statement.reducer == Reducer::Sum &&
        !reduces(statement) && makes_whole_target(statement, target) &&
        writers[target.buffer] == 1 && target.argument < 0 &&
        (looped_indices(statement) & ~indices_of(body.access)) != 0) {
      const TensorInfo& source = program.tensors[body.access.tensor];
      if (source.argument >= 0 && source.alias_group < 0 && writers[source.buffer] == 0)
        broadcasts.emplace(statement.target.tensor, statement);
    }
  }
  return program;
}

std::vector<Stretch> find_stretches(const Program& program, std::span<const Loop> loops,
                                    const Lives& lives) {
  const int count = static_cast<int>(program.statements.size());
  std::vector<Stretch> stretches(1);
  int next = 0;
  for (const Loop& loop : loops) {
    while (next < count && program.statements[next].call < loop.first_call)
      stretches.back().positions.push_back(next++);
    int end = next;
    while (end < count && program.statements[end].call < loop.end_call) ++end;
    Stretch inside = {{}, &loop, Sorter(program, loop, lives, next, end)};
    Stretch after;
    for (; next < end; ++next) {
      const Where place = inside.sorter->place_of(next);
      (place == Where::Before   ? stretches.back()
       : place == Where::Inside ? inside
                                : after)
          .positions.push_back(next);
    }
    stretches.push_back(std::move(inside));
    stretches.push_back(std::move(after));
  }
  while (next < count) stretches.back().positions.push_back(next++);
  return stretches;
}

}  // namespace

std::vector<Segment> split_at_loops(Program program, std::span<const Loop> loops) {
  program = without_unused(without_broadcasts(std::move(program)), loops);
  const Lives lives(program);
  const std::vector<Stretch> stretches = find_stretches(program, loops, lives);
  const int count = static_cast<int>(stretches.size());
  std::vector<std::set<int>> users(program.tensors.size());
  for (int n = 0; n < count; ++n) {
    for (const int position : stretches[n].positions) {
      for (const Access& access : accesses_of(program.statements[position]))
        users[program.tensors[access.tensor].buffer].insert(n);
    }
  }
  for (const int result : program.results) users[result].insert(count);
  std::vector<Segment> segments;
  for (int n = 0; n < count; ++n) {
    if (!stretches[n].positions.empty())
      segments.push_back(SegmentMaker(program, users, stretches[n], n).run());
  }
  return segments;
}

}  // namespace ricci::ir
