#include "plan/cpu/shared_tables.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "plan/cpu/sweeps.hpp"
#include "plan/passes/edit.hpp"

namespace ricci::plan {
namespace {

using ir::Statement;

constexpr std::size_t kMostMembers = 24;
/// Of a block. Shorter ones spend too much of their time on packs and on carrying results.
constexpr std::int64_t kLeastSide = 96;

/// By axis of the table: the index of a member that runs along it, or -1.
using Along = std::vector<int>;

/// Into how many parts each task must be divided to keep all cores busy.
std::int64_t parts_for(const Sweep& sweep, std::int64_t most, const Target& target) {
  constexpr int kTasksForCore = 4;
  std::int64_t tasks = 1;
  for (const SharedIndex& shared : sweep.tasks) tasks *= shared.pieces;
  if (tasks % target.cores == 0) return 1;
  if (most > target.cores) most -= most % target.cores;
  return std::min(divide_up(std::int64_t{kTasksForCore} * target.cores, tasks), most);
}

/// The gradient of a sum over pairs of one set of points adds the sums of a table's rows to those
/// of its columns. A finaliser that does so would have to wait for the whole sweep.
ir::Program with_finalisers_apart(ir::Program program, int table) {
  std::vector<bool> follows(program.tensors.size());
  std::vector<bool> is_total(program.tensors.size());
  follows[table] = true;
  expand_each(program, [&](Statement statement) {
    const auto reads_any = [](const ir::ExprPtr& expr, const std::vector<bool>& tensors) {
      return std::ranges::any_of(ir::nodes_of({expr}), [&](const ir::ExprPtr& node) {
        return node->op == ir::Op::Read && tensors[node->access.tensor];
      });
    };
    const int target = statement.target.tensor;
    follows[target] = follows[target] || reads_any(statement.body, follows);
    const bool waits = reads_any(statement.finaliser, is_total);
    is_total[target] = follows[target] && reduces(statement);
    const ir::IndexSet kept = kept_indices(statement);
    if (waits && is_total[target] && statement.reducer == ir::Reducer::Sum &&
        std::holds_alternative<ir::MapReduce>(statement.kind)) {
      Part sum = extract_part(program.tensors, statement,
                              {program.tensors[target].name + ".sum", statement.body,
                               statement.filter, kept, reduced_indices(statement)});
      program.statements.push_back(std::move(sum.statement));
      statement.body = ir::finalise(std::exchange(statement.finaliser, nullptr), sum.value);
      statement.filter = nullptr;
      statement = with_indices(std::move(statement), kept);
    }
    program.statements.push_back(std::move(statement));
  });
  return program;
}

/// Finds the statements that must run together if a table is only ever held block by block.
class Company {
 public:
  Company(const ir::Program& program, int table)
      : program_(program),
        statements_(program.statements),
        shape_(program.tensors[table].layout.shape),
        is_intermediate_(find_intermediates(program)),
        makers_(program.tensors.size(), -1) {
    for (int n = 0; n < std::ssize(statements_); ++n) makers_[statements_[n].target.tensor] = n;
    const Statement& maker = statements_[makers_[table]];
    Along& along = members_[makers_[table]];
    for (int axis = 0; axis < std::ssize(shape_); ++axis)
      along.push_back(index_on(maker.target, axis));
    for (int axis = 0; axis < std::ssize(shape_); ++axis)
      axes_ |= along[axis] < 0 ? 0 : ir::only(axis);
  }

  bool gather() {
    for (std::size_t count = 0; count != members_.size();) {
      count = members_.size();
      const std::vector<bool> is_between = find_between();
      for (int n = 0; n < std::ssize(statements_); ++n) {
        if (!take_in(n, is_between[n])) return false;
      }
    }
    const auto is_plain = [&](const Statement& each) {
      const ir::TensorInfo& target = program_.tensors[each.target.tensor];
      return target.argument < 0 && !target.is_rewritten && makes_whole_target(each, target);
    };
    return members_.size() <= kMostMembers &&
           std::all_of(&statements_[members_.begin()->first],
                       &statements_[members_.rbegin()->first] + 1, is_plain);
  }

  std::optional<SharedTable> schedule(const Target& target) const {
    std::vector<Stage> stages;
    for (const auto& [position, along] : members_)
      stages.push_back({.statement = statements_[position], .is_stored = !is_held(position)});
    if (!stages.back().is_stored) return {};
    std::optional<Sweep> sweep = cut(target);
    auto nest = sweep ? schedule_sweep(program_.tensors, stages, *sweep, target) : std::nullopt;
    if (!nest) return {};
    SharedTable shared = {program_, *std::move(nest), program_};
    shared.before.statements.clear();
    shared.after.statements.clear();
    const std::vector<bool> follows = find_followers();
    for (int n = 0; n < std::ssize(statements_); ++n) {
      const bool is_early = !follows[n] && n < members_.rbegin()->first;
      if (!members_.contains(n))
        (is_early ? shared.before : shared.after).statements.push_back(statements_[n]);
      if (is_early && !members_.contains(n)) continue;
      for (const ir::ExprPtr& read : reads_of(statements_[n]))
        shared.before.results.push_back(read->access.tensor);
    }
    return shared;
  }

 private:
  /// The axes that the member's target has.
  ir::IndexSet kept_axes(int position) const {
    const ir::IndexSet kept = kept_indices(statements_[position]);
    ir::IndexSet axes = 0;
    for (const int axis : ir::members(axes_))
      axes |= ir::contains(kept, members_.at(position)[axis]) ? ir::only(axis) : 0;
    return axes;
  }

  bool is_held(int position) const {
    return is_intermediate_[statements_[position].target.tensor] && kept_axes(position) == axes_;
  }

  /// Those that need something which a member makes.
  std::vector<bool> find_followers() const {
    std::vector<bool> follows(statements_.size());
    for (int n = 0; n < std::ssize(statements_); ++n) {
      for (const ir::ExprPtr& read : reads_of(statements_[n])) {
        const int maker = makers_[read->access.tensor];
        follows[n] = follows[n] || (maker >= 0 && (follows[maker] || members_.contains(maker)));
      }
    }
    return follows;
  }

  /// Those among them that a member needs in turn.
  std::vector<bool> find_between() const {
    const std::vector<bool> follows = find_followers();
    std::vector<bool> is_between(statements_.size());
    for (int n = members_.rbegin()->first; n >= 0; --n) {
      if (!members_.contains(n) && !is_between[n]) continue;
      for (const ir::ExprPtr& read : reads_of(statements_[n])) {
        if (const int maker = makers_[read->access.tensor]; maker >= 0)
          is_between[maker] = follows[maker];
      }
    }
    return is_between;
  }

  /// Makes `along` agree with how the member at `maker` is read. Fails unless that is with bare
  /// indices over whole axes.
  bool follow(int maker, const Statement& reader, const ir::Access& access, Along& along) const {
    for (int own = 0; own < std::ssize(access.subscripts); ++own) {
      const Along& theirs = members_.at(maker);
      const int made = index_on(statements_[maker].target, own);
      const auto axis = std::ranges::find(theirs, made) - theirs.begin();
      if (made < 0 || axis == std::ssize(theirs)) continue;
      const int index = index_on(access, own);
      if (!is_affine(access) || index < 0 ||
          access.subscripts[own].affine != ir::Affine::of(index) ||
          reader.indices[index].extent != shape_[axis] ||
          (along[axis] != index && (along[axis] >= 0 || std::ranges::count(along, index) > 0))) {
        return false;
      }
      along[axis] = index;
    }
    return true;
  }

  /// Adds the statement if it reads what is held or stands between members, and adds the tables
  /// that it reads if it is a member.
  bool take_in(int position, bool is_between) {
    const Statement& statement = statements_[position];
    const std::vector<ir::ExprPtr> reads = reads_of(statement);
    const auto reads_held = [&](const ir::ExprPtr& read) {
      const int maker = makers_[read->access.tensor];
      return members_.contains(maker) && is_held(maker);
    };
    if (!members_.contains(position) && !is_between && std::ranges::none_of(reads, reads_held))
      return true;
    Along& along = members_.try_emplace(position, shape_.size(), -1).first->second;
    for (const ir::ExprPtr& read : reads) {
      const int maker = makers_[read->access.tensor];
      if (members_.contains(maker)) {
        if (!follow(maker, statement, read->access, along)) return false;
        whole_ |= axes_ & ~kept_axes(maker);
      } else if (maker >= 0 && is_intermediate_[read->access.tensor]) {
        try_as_table(maker, read->access, along);
      }
    }
    return true;
  }

  void try_as_table(int maker, const ir::Access& access, const Along& reader) {
    Along along(shape_.size(), -1);
    for (const int axis : ir::members(axes_)) {
      for (int own = 0; reader[axis] >= 0 && own < std::ssize(access.subscripts); ++own) {
        const int index = index_on(statements_[maker].target, own);
        if (access.subscripts[own].affine == ir::Affine::of(reader[axis]) && index >= 0 &&
            statements_[maker].indices[index].extent == shape_[axis]) {
          along[axis] = index;
        }
      }
      if (along[axis] < 0) return;
    }
    members_[maker] = std::move(along);
  }

  /// The constraints, over the indices of the first member, that all readers of what is held have.
  std::vector<ir::Affine> common_constraints() const {
    std::optional<std::vector<ir::Affine>> common;
    for (const auto& [position, along] : members_) {
      const Statement& statement = statements_[position];
      if (is_held(position)) continue;
      // Its finaliser may read what is held.
      if (kept_axes(position) == axes_) return {};
      ir::IndexSet shared = 0;
      ir::Substitution to_first(statement.indices.size());
      for (const int axis : ir::members(axes_)) {
        shared |= ir::only(along[axis]);
        if (along[axis] >= 0)
          to_first[along[axis]] = ir::Affine::of(members_.begin()->second[axis]);
      }
      if (std::popcount(shared) < std::popcount(axes_)) continue;
      std::vector<ir::Affine> own;
      for (const ir::Affine& constraint : conditions_of(statement.filter).constraints) {
        if ((indices_of(constraint) & ~shared) == 0)
          own.push_back(substitute(constraint, to_first));
      }
      if (!common) common = own;
      std::erase_if(*common,
                    [&](const ir::Affine& each) { return std::ranges::count(own, each) == 0; });
    }
    return common.value_or(std::vector<ir::Affine>());
  }

  SharedIndex shared_index(int axis) const {
    SharedIndex shared = {{}, shape_[axis]};
    for (const auto& [position, along] : members_) shared.indices.push_back(along[axis]);
    return shared;
  }

  /// Among how many tasks an axis may be shared that some members reduce. Their parts must take far
  /// less memory than the table would.
  std::int64_t most_parts(int axis) const {
    constexpr double kShareOfTable = 1.0 / 8;
    double table = 0;
    double part = 0;
    for (const auto& [position, along] : members_) {
      const Statement& statement = statements_[position];
      if (along[axis] < 0 || std::ssize(statement.indices) >= kMaxRank) return 1;
      const double bytes = bytes_of(program_.tensors[statement.target.tensor]);
      if (is_held(position)) table = std::max(table, bytes);
      if (!ir::contains(kept_axes(position), axis)) part += bytes;
    }
    return static_cast<std::int64_t>(std::max(kShareOfTable * table / std::max(part, 1.0), 1.0));
  }

  /// Tasks share out the axes that every member keeps. Blocks cut the others until the tables fit
  /// the cache, but not an axis whose whole reduction a member needs.
  std::optional<Sweep> cut(const Target& target) const {
    ir::IndexSet everywhere = axes_;
    double bytes = 0;
    for (const auto& [position, along] : members_) {
      everywhere &= kept_axes(position);
      if (is_held(position))
        bytes += bytes_of(program_.tensors[statements_[position].target.tensor]);
      const bool is_rigid = finds_position(statements_[position].reducer);
      if (is_rigid && (axes_ & ~kept_axes(position) & ~whole_) != 0) return {};
    }
    const auto room = static_cast<double>(target.l2_bytes) / 2;
    Sweep sweep = {.needed = common_constraints()};
    for (const int axis : ir::members(everywhere)) {
      SharedIndex& shared = sweep.tasks.emplace_back(shared_index(axis));
      cut_into(shared, static_cast<std::int64_t>(std::ceil(bytes / room)));
      if (shared.longest() < 4) cut_into(shared, shared.extent);
      bytes /= static_cast<double>(shared.pieces);
    }
    std::vector<int> rest = ir::members(axes_ & ~everywhere & ~whole_);
    const std::int64_t least = std::min(kLeastSide, target.l1_bytes / 128);
    for (std::size_t n = 0; n < rest.size(); ++n) {
      SharedIndex& shared = sweep.blocks.emplace_back(shared_index(rest[n]));
      const double pieces =
          std::round(std::pow(bytes / room, 1.0 / static_cast<double>(rest.size() - n)));
      const std::int64_t most = std::max<std::int64_t>(shared.extent / least, 1);
      if (n == 0) sweep.parts = parts_for(sweep, std::min(most, most_parts(rest[0])), target);
      const std::int64_t parts = n == 0 ? sweep.parts : 1;
      const std::int64_t turns = divide_up(static_cast<std::int64_t>(pieces), parts);
      cut_into(shared, std::clamp<std::int64_t>(turns, 1, most / parts) * parts);
      bytes /= static_cast<double>(shared.pieces);
    }
    if (bytes * target.cores > static_cast<double>(target.l3_bytes) / 2) return {};
    return sweep;
  }

  const ir::Program& program_;
  const std::vector<Statement>& statements_;
  const Dims& shape_;
  std::vector<bool> is_intermediate_;
  /// By tensor, a position or -1.
  std::vector<int> makers_;
  /// By position.
  std::map<int, Along> members_;
  /// The table's axes that have an index, and those that no block may cut.
  ir::IndexSet axes_ = 0;
  ir::IndexSet whole_ = 0;
};

}  // namespace

std::optional<SharedTable> share_table(const ir::Program& program, int table,
                                       const Target& target) {
  if (Company company(program, table); company.gather()) return company.schedule(target);
  const ir::Program apart = with_finalisers_apart(program, table);
  Company company(apart, table);
  return company.gather() ? company.schedule(target) : std::nullopt;
}

}  // namespace ricci::plan
