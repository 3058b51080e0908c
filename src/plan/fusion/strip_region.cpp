#include "plan/fusion/strip_region.hpp"

#include <algorithm>
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/ragged.hpp"
#include "plan/passes/sizes.hpp"

namespace ricci::plan {
namespace {

using ir::Access;
using ir::Statement;

/// From the first member to the last. It bounds the time to search.
constexpr int kLongestRegion = 100;

class RegionFinder {
 public:
  RegionFinder(const ir::Program& program, int table, int axis, double least_bytes)
      : region_{program},
        statements_(region_.program.statements),
        tensors_(region_.program.tensors),
        table_(table),
        axis_(axis),
        least_bytes_(least_bytes) {}

  std::optional<StripRegion> run() && {
    do {
      region_.members.clear();
      region_.axes = {{table_, axis_}};
      region_.tables = {table_};
      if (!gather()) return std::nullopt;
    } while (split_a_total());
    return are_independent() ? std::optional(std::move(region_)) : std::nullopt;
  }

 private:
  int first() const { return region_.members.begin()->first; }
  int last() const { return region_.members.rbegin()->first; }

  bool gather() {
    for (std::size_t count = 0; count != region_.members.size() + region_.tables.size();) {
      count = region_.members.size() + region_.tables.size();
      for (int n = 0; n < std::ssize(statements_); ++n) {
        const auto is_table = [&](const Access& each) {
          return region_.tables.contains(each.tensor);
        };
        if (region_.members.contains(n) ||
            std::ranges::none_of(accesses_of(statements_[n]), is_table))
          continue;
        if (!take_in(n) || last() - first() > kLongestRegion) return false;
      }
      if (count != region_.members.size() + region_.tables.size()) continue;
      // Until it is split, a total may seem to be needed by members that only its finaliser serves.
      if (find_total() >= 0) return true;
      if (const int between = find_between(); between >= 0 && !take_in(between)) return false;
    }
    return true;
  }

  /// Outside a strip it reads 0, so the sums over the strips add up to the whole.
  bool sums_padded_table(const Statement& statement) const {
    const ir::Expr& body = *statement.body;
    if (!reduces(statement) || statement.reducer != ir::Reducer::Sum || body.op != ir::Op::Read ||
        !region_.tables.contains(body.access.tensor) || statement.filter) {
      return false;
    }
    const ir::Subscript& cut = body.access.subscripts[region_.axes.at(body.access.tensor)];
    return cut.edge == ir::Edge::Pad && !has_general_part(body.access) &&
           is_constant(body.operands[0], 0);
  }

  bool take_in(int position) {
    const Statement& statement = statements_[position];
    if (statement.check() || statement.recurs() || tensors_[statement.target.tensor].argument >= 0)
      return false;
    const std::vector<Access> accesses = accesses_of(statement);
    int index = -1;
    for (const Access& access : accesses) {
      if (const auto axis = region_.axes.find(access.tensor); axis != region_.axes.end())
        index = std::max(index, index_along(region_.program, statement, access, axis->second));
    }
    if (index < 0 && !sums_padded_table(statement)) return false;
    if ((statement.sort() && statement.sort()->index == index) ||
        std::ranges::count(bounded_indices(statement), index, &RaggedRange::index) > 0) {
      return false;
    }
    region_.members[position] = index;
    for (const Access& access : accesses) {
      const ir::TensorInfo& tensor = tensors_[access.tensor];
      const bool is_table = tensor.argument < 0 && bytes_of(tensor) >= least_bytes_ &&
                            std::ranges::count(region_.program.results, access.tensor) == 0;
      for (int axis = 0; axis < tensor.layout.rank() && index >= 0; ++axis) {
        if (index_along(region_.program, statement, access, axis) != index) continue;
        if (is_table || &access == &accesses.back()) region_.axes.try_emplace(access.tensor, axis);
        if (is_table) region_.tables.insert(access.tensor);
      }
    }
    return true;
  }

  /// Whether the two must keep their order.
  bool conflict(const Statement& a, const Statement& b) const {
    const auto is_seen = [&](const Statement& each) {
      return each.check() || tensors_[each.target.tensor].argument >= 0;
    };
    const auto changes = [&](const Statement& writer, const Statement& user) {
      return std::ranges::any_of(accesses_of(user), [&](const Access& access) {
        return may_alias(tensors_[access.tensor], tensors_[writer.target.tensor]);
      });
    };
    return changes(a, b) || changes(b, a) || (is_seen(a) && is_seen(b));
  }

  /// Finds the followers. Gives the first that a member waits for, directly or not, or -1.
  int find_between() {
    std::set<int>& followers = region_.followers;
    followers.clear();
    for (int n = first(); n < last(); ++n) {
      for (int earlier = first(); earlier < n && !region_.members.contains(n); ++earlier) {
        if ((region_.members.contains(earlier) || followers.contains(earlier)) &&
            conflict(statements_[earlier], statements_[n])) {
          followers.insert(n);
          break;
        }
      }
    }
    std::set<int> awaited;
    for (int n = last(); n >= first(); --n) {
      const auto waits = [&](int later) { return conflict(statements_[n], statements_[later]); };
      if (region_.members.contains(n) ||
          (followers.contains(n) && std::ranges::any_of(awaited, waits))) {
        awaited.insert(n);
      }
    }
    const auto found = std::ranges::find_if(awaited, [&](int n) { return followers.contains(n); });
    return found != awaited.end() ? *found : -1;
  }

  /// A member that reduces across the strips, and does not yet add to its target; or -1.
  int find_total() const {
    for (const auto& [position, index] : region_.members) {
      const Statement& statement = statements_[position];
      if (!statement.scatters() && !ir::contains(kept_indices(statement), index) &&
          !totals_.contains(statement.target.tensor) && statement.reducer <= ir::Reducer::Any &&
          !statement.sort()) {
        return position;
      }
    }
    return -1;
  }

  bool split_a_total() {
    const int position = find_total();
    if (position < 0) return false;
    Statement sum = statements_[position];
    Statement map = with_indices_of_target(sum);
    const ir::TensorInfo target = tensors_[sum.target.tensor];
    const DType type = sum.body->type;
    std::vector<Statement> split;
    if (sum.finaliser || target.dtype != type || target.is_rewritten) {
      Part total = extract_part(tensors_, sum,
                                {.name = target.name + ".total",
                                 .body = sum.body,
                                 .filter = sum.filter,
                                 .kept = kept_indices(sum),
                                 .reduced = reduced_indices(sum),
                                 .reducer = sum.reducer});
      map.body = ir::finalise(sum.finaliser, total.value);
      split.push_back(with_indices(map, kept_indices(map)));
      total.statement.call = sum.call;
      sum = std::move(total.statement);
    }
    Statement fill = with_indices_of_target(sum);
    fill.body = identity_of(sum.reducer, type);
    sum.finaliser = combine(sum.reducer, element_at(tensors_, sum.target), ir::reduced(type));
    sum.write = ir::Write::Replace;
    totals_.insert(sum.target.tensor);
    tensors_[sum.target.tensor].is_rewritten = true;
    split.insert(split.begin(), {with_indices(fill, kept_indices(fill)), sum});
    statements_.insert(statements_.erase(statements_.begin() + position), split.begin(),
                       split.end());
    return true;
  }

  /// With no body yet.
  static Statement with_indices_of_target(const Statement& statement) {
    return {.indices = statement.indices,
            .target = statement.target,
            .write = ir::Write::Replace,
            .body = nullptr,
            .call = statement.call};
  }

  /// Whether each strip touches only its own part of what members write. A total or the target of
  /// an update may be common to all strips, if no other member uses it.
  bool are_independent() const {
    for (const auto& [writer, unused] : region_.members) {
      const int written = statements_[writer].target.tensor;
      const auto axis = region_.axes.find(written);
      const bool is_cut = axis != region_.axes.end();
      if (!is_cut && !totals_.contains(written) && !statements_[writer].scatters()) return false;
      for (int n = 0; n < std::ssize(statements_); ++n) {
        const auto member = region_.members.find(n);
        for (const Access& access : accesses_of(statements_[n])) {
          if (!may_alias(tensors_[access.tensor], tensors_[written])) continue;
          if (access.tensor != written) return false;
          if (member == region_.members.end()) continue;
          const bool is_own = !is_cut ? n == writer
                              : member->second < 0
                                  ? written == statements_[n].body->access.tensor
                                  : index_along(region_.program, statements_[n], access,
                                                axis->second) == member->second;
          if (!is_own) return false;
        }
      }
    }
    return std::none_of(&statements_[first()], &statements_[last()],
                        [](const Statement& each) { return each.recurs(); });
  }

  StripRegion region_;
  std::vector<Statement>& statements_;
  std::vector<ir::TensorInfo>& tensors_;
  int table_;
  int axis_;
  double least_bytes_;
  std::set<int> totals_;
};

}  // namespace

std::optional<StripRegion> find_strip_region(const ir::Program& program, int table, int axis,
                                             double least_bytes) {
  return RegionFinder(program, table, axis, least_bytes).run();
}

int index_along(const ir::Program& program, const Statement& statement, const Access& access,
                int axis) {
  const auto& [affine, general, edge] = access.subscripts[axis];
  const int index = index_on(access, axis);
  const bool is_alone = index >= 0 && !general && affine == ir::Affine::of(index);
  const std::int64_t size = program.tensors[access.tensor].layout.shape[axis];
  return is_alone && statement.indices[index].extent == size ? index : -1;
}

}  // namespace ricci::plan
