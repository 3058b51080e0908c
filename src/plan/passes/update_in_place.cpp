// t := x;  t[k[n]] = v[n];  u := t;  u[3] = 0;  x = u
//
// becomes
//
// x[k[n]] = v[n];  x[3] = 0
//
// An op that gives a changed copy needs none if the original is not read again, or is overwritten.
#include <algorithm>
#include <map>
#include <numeric>
#include <utility>
#include <vector>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"

namespace ricci::plan {
namespace {

using ir::Statement;

/// Positions of statements, ascending.
using Positions = std::vector<int>;

bool has_any(const Positions& positions, int first, int end) {
  const auto next = std::ranges::lower_bound(positions, first);
  return next != positions.end() && *next < end;
}

class Copies {
 public:
  explicit Copies(ir::Program program)
      : program_(std::move(program)),
        homes_(program_.tensors.size()),
        is_movable_(program_.tensors.size()),
        is_dropped_(program_.statements.size()) {
    std::iota(homes_.begin(), homes_.end(), 0);
    for (const int tensor : homes_) is_movable_[tensor] = info(tensor).argument < 0;
    for (const int tensor : homes_) {
      if (info(tensor).buffer != tensor)
        is_movable_[tensor] = is_movable_[info(tensor).buffer] = false;
    }
    for (int n = 0; n < std::ssize(program_.statements); ++n) {
      const Statement& statement = program_.statements[n];
      for (const ir::Access& access : accesses_of(statement)) uses(access.tensor).push_back(n);
      writes(statement.target.tensor).push_back(n);
      if (statement.check()) checks_.push_back(n);
      if (goes_in_order(statement)) is_movable_[statement.target.tensor] = false;
    }
  }

  /// A tensor that is written more than once, and whose last use is to be copied, is made where its
  /// copy would be. One that is written once is inlined there later.
  ir::Program drop_last_copies() && {
    for (int n = 0; n < std::ssize(program_.statements); ++n) {
      const int from = source_of(n);
      const int to = program_.statements[n].target.tensor;
      if (from < 0 || !is_hidden(from) || info(to).argument >= 0 || info(to).buffer != to ||
          writes(from).size() < 2 || uses(from).back() != n || uses(to).front() != n) {
        continue;
      }
      move(from, to);
      is_dropped_[n] = true;
    }
    return finish();
  }

  /// A copy of an argument that is only read, and copied again for a change, would hide a round
  /// trip. Each step of a `scan` starts with one.
  ir::Program drop_idle_copies() && {
    for (int n = 0; n < std::ssize(program_.statements); ++n) {
      const int from = source_of(n);
      const int to = program_.statements[n].target.tensor;
      const auto starts_change = [&](int use) {
        return source_of(use) == to && writes(program_.statements[use].target.tensor).size() > 1;
      };
      if (from < 0 || info(from).argument < 0 || !is_hidden(to) || writes(to).size() > 1 ||
          info(from).layout.strides != info(to).layout.strides ||
          std::ranges::none_of(uses(to), starts_change) ||
          has_any(writes(from), n, uses(to).back() + 1)) {
        continue;
      }
      move(to, from);
      is_dropped_[n] = true;
    }
    return finish();
  }

  ir::Program drop_round_trips() && {
    for (int back = 0; back < std::ssize(program_.statements); ++back) {
      const int copy = source_of(back);
      const int argument = program_.statements[back].target.tensor;
      if (copy < 0 || !is_hidden(copy) || info(argument).argument < 0 || writes(copy).size() < 2)
        continue;
      const int start = writes(copy)[0];
      const int first_change = writes(copy)[1];
      // A check that fails on the way must leave the argument as it was.
      if (source_of(start) != argument || writes(copy).back() > back ||
          has_any(writes(argument), start, back) || has_any(uses(argument), first_change, back) ||
          has_any(checks_, first_change, back) ||
          has_any(writes(argument), back + 1, uses(copy).back() > back ? INT32_MAX : 0)) {
        continue;
      }
      move(copy, argument);
      is_dropped_[start] = is_dropped_[back] = true;
    }
    return finish();
  }

 private:
  const ir::TensorInfo& info(int tensor) const { return program_.tensors[tensor]; }
  /// Of all that may share its memory.
  Positions& uses(int tensor) { return uses_[memory_of(info(tensor))]; }
  Positions& writes(int tensor) { return writes_[memory_of(info(tensor))]; }

  void move(int tensor, int home) {
    homes_[tensor] = home;
    program_.tensors[home].has_varying_shift |= info(tensor).has_varying_shift;
  }

  bool is_hidden(int tensor) const {
    return is_movable_[tensor] && std::ranges::count(program_.results, tensor) == 0;
  }

  /// The tensor that the statement copies whole, element for element, or -1.
  int source_of(int position) const {
    const Statement& copy = program_.statements[position];
    if (!is_plain_map(copy) || copy.body->op != ir::Op::Read) return -1;
    const ir::TensorInfo& from = info(copy.body->access.tensor);
    const ir::TensorInfo& to = info(copy.target.tensor);
    return from.dtype == to.dtype && from.layout.shape == to.layout.shape && !may_alias(from, to) &&
                   makes_whole_target(copy, to) && same_subscripts(copy.body->access, copy.target)
               ? copy.body->access.tensor
               : -1;
  }

  ir::Program finish() {
    if (std::ranges::count(is_dropped_, true) == 0) return std::move(program_);
    int position = 0;
    for (Statement& statement : std::exchange(program_.statements, {})) {
      if (is_dropped_[position++]) continue;
      program_.statements.push_back(rewrite_accesses(std::move(statement), [&](ir::Access access) {
        while (homes_[access.tensor] != access.tensor) access.tensor = homes_[access.tensor];
        return access;
      }));
    }
    return std::move(program_);
  }

  ir::Program program_;
  /// By tensor: the one that takes its place, and whether it is the program's own and has no views.
  std::vector<int> homes_;
  std::vector<bool> is_movable_;
  std::vector<bool> is_dropped_;
  std::map<int, Positions> uses_;
  std::map<int, Positions> writes_;
  Positions checks_;
};

}  // namespace

ir::Program update_in_place(ir::Program program) {
  program = Copies(std::move(program)).drop_last_copies();
  program = Copies(std::move(program)).drop_idle_copies();
  return Copies(std::move(program)).drop_round_trips();
}

}  // namespace ricci::plan
