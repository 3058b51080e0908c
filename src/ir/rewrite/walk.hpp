// Questions about expressions and statements. Each looks at a shared node once.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "ir/program.hpp"

namespace ricci::ir {

/// One bit for each index of a statement.
using IndexSet = std::uint64_t;
constexpr int kMostIndices = 64;

/// The empty set for -1, which stands for no index.
constexpr IndexSet only(int index) { return index < 0 ? 0 : IndexSet{1} << index; }
constexpr bool contains(IndexSet set, int index) { return (set & only(index)) != 0; }
std::vector<int> members(IndexSet set);

/// The operands, then the general parts of the subscripts.
std::vector<ExprPtr> children_of(const Expr& expr);

/// Every node under the roots, children first. A root may be null.
std::vector<ExprPtr> nodes_of(const std::vector<ExprPtr>& roots);
std::vector<ExprPtr> nodes_of(const Statement& statement);
std::vector<ExprPtr> reads_of(const Statement& statement);
/// The reads, and then the target.
std::vector<Access> accesses_of(const Statement& statement);

IndexSet indices_of(const Affine& affine);
IndexSet indices_of(const ExprPtr& expr);
IndexSet indices_of(const Access& access);
/// The indices that the node names itself, leaving out those of its children.
IndexSet own_indices(const Expr& expr);

IndexSet all_indices(const Statement& statement);
IndexSet kept_indices(const Statement& statement);
IndexSet reduced_indices(const Statement& statement);

/// The size of the product of their ranges.
double count_points(const Statement& statement, IndexSet indices);

/// Whether there is no edge and no general part.
bool is_affine(const Access& access);
bool has_general_part(const Access& access);
bool same_subscripts(const Access& a, const Access& b);

/// The expression as an affine one, if it is that and nothing in it can wrap.
std::optional<Affine> affine_of(const Expr& expr);

/// A Bool, taken apart at its Ands. A constraint is at least 0 wherever the Bool holds.
struct Conditions {
  std::vector<Affine> constraints;
  std::vector<ExprPtr> others;
};

/// `condition` may be null.
Conditions conditions_of(const ExprPtr& condition);

constexpr bool finds_position(Reducer reducer) {
  return reducer == Reducer::ArgMax || reducer == Reducer::ArgMin;
}

/// Whether its elements depend on one another, so that it fuses with nothing that reads them.
inline bool goes_in_order(const Statement& statement) {
  return statement.recurs() || statement.sort();
}

/// The index that a sort runs along, or else null.
inline int* sorted_index_of(Statement& statement) {
  auto* sort = std::get_if<Sort>(&statement.kind);
  return sort != nullptr ? &sort->index : nullptr;
}

/// The index that stands on an axis of a whole target, or -1 if that has one position and no index.
inline int index_on(const Access& access, int axis) {
  const std::vector<Affine::Term>& terms = access.subscripts[axis].affine.terms;
  return terms.empty() ? -1 : terms[0].index;
}

/// Whether two points give the same value, as in the subscript of a window.
bool overlaps(const Statement& statement, const Affine& affine);

/// Whether a write to `a` may change `b`.
bool may_alias(const TensorInfo& a, const TensorInfo& b);

}  // namespace ricci::ir
