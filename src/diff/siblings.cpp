#include "diff/siblings.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "diff/algebra.hpp"
#include "ir/rewrite/rewrite.hpp"

namespace ricci::diff {
namespace {

using ir::Statement;

/// The axis on which `b` has the constant `distance` further than `a`, if they differ in no more.
std::optional<int> axis_between(const ir::Access& a, ir::Access b, std::int64_t distance) {
  for (int axis = 0; a.tensor == b.tensor && axis < std::ssize(a.subscripts); ++axis) {
    ir::Subscript& subscript = b.subscripts[axis];
    if (subscript.general || !subscript.affine.terms.empty() || subscript.edge != ir::Edge::None)
      continue;
    subscript.affine.constant -= distance;
    if (same_subscripts(a, b)) return axis;
    subscript.affine.constant += distance;
  }
  return std::nullopt;
}

/// Finds the expression over `index` whose values at 0, 1, ... are some given ones.
class Roller {
 public:
  explicit Roller(int index) : index_(index) {}

  /// Null if there is none.
  ExprPtr roll(const std::vector<ExprPtr>& cases) {
    if (std::ranges::count(cases, cases[0]) == std::ssize(cases)) return cases[0];
    if (const auto known = rolled_.find(cases); known != rolled_.end()) return known->second;
    return rolled_[cases] = cases[0]->op == Op::Read ? roll_read(cases) : roll_operation(cases);
  }

 private:
  ExprPtr roll_read(const std::vector<ExprPtr>& cases) const {
    ir::Expr read = *cases[0];
    const std::optional<int> axis = axis_between(read.access, cases[1]->access, 1);
    for (int n = 1; n < std::ssize(cases); ++n) {
      if (!axis || axis_between(read.access, cases[n]->access, n) != axis ||
          cases[n]->operands != read.operands) {
        return nullptr;
      }
    }
    read.access.subscripts[*axis].affine.terms = {{index_, 1}};
    return std::make_shared<const ir::Expr>(std::move(read));
  }

  ExprPtr roll_operation(const std::vector<ExprPtr>& cases) {
    ir::Expr node = *cases[0];
    const auto is_alike = [&](const ExprPtr& other) {
      return other->op == node.op && other->zero_wins == node.zero_wins &&
             other->type == node.type && other->dtype == node.dtype;
    };
    if (node.operands.empty() || !std::ranges::all_of(cases, is_alike)) return nullptr;
    for (std::size_t n = 0; n < node.operands.size(); ++n) {
      std::vector<ExprPtr> operands;
      for (const ExprPtr& each : cases) operands.push_back(each->operands[n]);
      node.operands[n] = roll(operands);
      if (!node.operands[n]) return nullptr;
    }
    return std::make_shared<const ir::Expr>(std::move(node));
  }

  int index_;
  std::map<std::vector<ExprPtr>, ExprPtr> rolled_;
};

/// Makes nodes that are alike one node, across all the bodies.
void share_bodies(std::vector<Statement>& statements) {
  ir::Expr all;
  for (const Statement& statement : statements) all.operands.push_back(statement.body);
  Statement holder;
  holder.body = std::make_shared<const ir::Expr>(std::move(all));
  holder = share_common(std::move(holder));
  for (std::size_t n = 0; n < statements.size(); ++n) statements[n].body = holder.body->operands[n];
}

/// Takes the siblings that follow `first` along an axis out of `others`, if they can be merged.
Statement merge_from(Statement first, std::vector<Statement>& others) {
  const int index = static_cast<int>(first.indices.size());
  std::vector<ExprPtr> bodies = {first.body};
  std::optional<int> axis;
  ExprPtr body;
  if (index == ir::kMostIndices || reduced_indices(first) == 0) return first;
  while (true) {
    const auto next = std::ranges::find_if(others, [&](const Statement& other) {
      const std::optional<int> own = axis_between(first.target, other.target, std::ssize(bodies));
      return own && (!axis || own == axis) && other.filter == first.filter;
    });
    if (next == others.end()) break;
    bodies.push_back(next->body);
    const ExprPtr rolled = Roller(index).roll(bodies);
    if (!rolled) break;
    axis = axis_between(first.target, next->target, std::ssize(bodies) - 1);
    body = rolled;
    first.indices.resize(index + 1);
    first.indices[index] = {"component", std::ssize(bodies)};
    others.erase(next);
  }
  if (!body) return first;
  first.body = body;
  first.target.subscripts[*axis].affine.terms = {{index, 1}};
  return first;
}

}  // namespace

std::vector<Statement> merge_siblings(std::vector<Statement> statements) {
  share_bodies(statements);
  const auto constants = [](const Statement& statement) {
    std::vector<std::int64_t> key = {statement.target.tensor};
    for (const ir::Subscript& subscript : statement.target.subscripts)
      key.push_back(subscript.affine.constant);
    return key;
  };
  std::ranges::stable_sort(statements, {}, constants);
  std::vector<Statement> merged;
  while (!statements.empty()) {
    Statement first = std::move(statements.front());
    statements.erase(statements.begin());
    merged.push_back(merge_from(std::move(first), statements));
  }
  return merged;
}

}  // namespace ricci::diff
