#include "plan/passes/ragged.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "ir/rewrite/rewrite.hpp"

namespace ricci::plan {
namespace {

/// Where a table of all the points is read, to go over it in full does no harm.
bool is_sparse(const ir::Statement& statement, const RaggedRange& range) {
  const ir::IndexSet pair = range.owners | ir::only(range.index);
  const auto is_table = [&](const ir::ExprPtr& read) {
    ir::IndexSet axes = 0;
    for (const ir::Subscript& subscript : read->access.subscripts) {
      if (subscript.affine.terms.size() == 1 && !subscript.general)
        axes |= indices_of(subscript.affine);
    }
    return (pair & ~axes) == 0;
  };
  return range.begin.limit && range.end.limit && range.owners != 0 &&
         std::ranges::none_of(reads_of(statement), is_table);
}

}  // namespace

std::vector<RaggedRange> bounded_indices(const ir::Statement& statement) {
  std::map<int, RaggedRange> found;
  for (const ir::ExprPtr& condition : ir::conditions_of(statement.filter).others) {
    const bool is_strict = condition->op == ir::Op::Less;
    if (!is_strict && condition->op != ir::Op::LessEqual) continue;
    for (const int side : {0, 1}) {
      const std::optional<ir::Affine> position = affine_of(*condition->operands[side]);
      const ir::ExprPtr& limit = condition->operands[1 - side];
      if (!position || position->terms.size() != 1 || position->terms[0].coefficient != 1 ||
          (ir::indices_of(limit) & indices_of(*position)) != 0) {
        continue;
      }
      RaggedRange& range = found[position->terms[0].index];
      range.index = position->terms[0].index;
      Bound& bound = side == 0 ? range.end : range.begin;
      if (bound.limit) continue;
      bound = {limit, (is_strict == (side == 1) ? 1 : 0) - position->constant, condition};
      range.owners |= ir::indices_of(limit);
    }
  }
  std::vector<RaggedRange> ranges;
  for (auto& [index, range] : found) {
    range.is_sparse = is_sparse(statement, range);
    ranges.push_back(range);
  }
  return ranges;
}

std::vector<RaggedRange> ragged_ranges(const ir::Statement& statement) {
  std::vector<RaggedRange> left = bounded_indices(statement);
  if (!statement.scatters()) {
    std::erase_if(left, [&](const RaggedRange& range) {
      return !ir::contains(reduced_indices(statement), range.index);
    });
  }
  std::vector<RaggedRange> ranges;
  while (!left.empty()) {
    ir::IndexSet open = 0;
    for (const RaggedRange& range : left) open |= ir::only(range.index);
    const auto next =
        std::ranges::find_if(left, [&](const auto& range) { return (range.owners & open) == 0; });
    // Of ranges that depend on each other, one stays a mere condition.
    if (next != left.end()) ranges.push_back(*next);
    left.erase(next != left.end() ? next : left.begin());
  }
  return ranges;
}

std::vector<RaggedRange> sparse_ranges(const ir::Statement& statement) {
  std::vector<RaggedRange> ranges = ragged_ranges(statement);
  std::erase_if(ranges, [&](const RaggedRange& range) {
    return !range.is_sparse || statement.scatters() ||
           (range.owners & reduced_indices(statement)) != 0;
  });
  return ranges;
}

bool spans_sparse_range(const ir::Statement& statement, ir::IndexSet indices) {
  return std::ranges::any_of(bounded_indices(statement), [&](const RaggedRange& range) {
    return range.is_sparse && ir::contains(indices, range.index) && (range.owners & ~indices) == 0;
  });
}

std::int64_t usual_length(const ir::Statement& statement, const RaggedRange& range) {
  const std::int64_t extent = statement.indices[range.index].extent;
  // An owner that also picks the row in which the index runs shares out nothing.
  ir::IndexSet sharing = range.owners;
  for (const ir::ExprPtr& read : reads_of(statement)) {
    const ir::IndexSet named = indices_of(read->access);
    if (is_affine(read->access) && ir::contains(named, range.index)) sharing &= ~named;
  }
  const double share = std::ceil(static_cast<double>(extent) / count_points(statement, sharing));
  return std::min(std::max<std::int64_t>(static_cast<std::int64_t>(share), 2), extent);
}

double visited_points(const ir::Statement& statement, ir::IndexSet indices) {
  double points = 1;
  for (const RaggedRange& range : ragged_ranges(statement)) {
    if (!range.is_sparse || !ir::contains(indices, range.index)) continue;
    points *= static_cast<double>(usual_length(statement, range));
    indices &= ~ir::only(range.index);
  }
  return points * count_points(statement, indices);
}

int running_owner(const ir::Statement& statement, const RaggedRange& range) {
  for (const int owner : ir::members(range.owners)) {
    ir::Substitution next = ir::keep_indices(statement.indices.size());
    next[owner].constant = 1;
    const ir::Statement both =
        share_common(ir::Statement{.indices = statement.indices,
                                   .target = {},
                                   .body = substitute(range.begin.limit, next),
                                   .finaliser = range.end.limit});
    if (both.body == both.finaliser) return owner;
  }
  return -1;
}

}  // namespace ricci::plan
