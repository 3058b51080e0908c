#include "ir/rewrite/cycles.hpp"

#include <algorithm>
#include <limits>
#include <unordered_map>
#include <utility>

#include "ir/rewrite/walk.hpp"

namespace ricci::ir {
namespace {

std::vector<ExprPtr> reads_under(const std::vector<ExprPtr>& roots) {
  std::vector<ExprPtr> nodes = nodes_of(roots);
  std::erase_if(nodes, [](const ExprPtr& node) { return node->op != Op::Read; });
  return nodes;
}

/// The positions of the statements that make what this one reads.
std::vector<int> sources_of(const Statement& statement,
                            const std::unordered_map<int, int>& makers) {
  std::vector<int> sources;
  for (const auto& reads : {reads_of_points(statement), reads_of_elements(statement)}) {
    for (const ExprPtr& read : reads) {
      const auto maker = makers.find(read->access.tensor);
      if (maker != makers.end()) sources.push_back(maker->second);
    }
  }
  std::ranges::sort(sources);
  return sources;
}

/// Tarjan's search for strongly connected components, which finds each after those that it reads.
class Components {
 public:
  explicit Components(std::vector<Statement> statements)
      : statements_(std::move(statements)), depths_(statements_.size(), kUnseen) {
    for (int n = 0; n < std::ssize(statements_); ++n) makers_[statements_[n].target.tensor] = n;
  }

  std::vector<Statement> run() && {
    for (int n = 0; n < std::ssize(statements_); ++n) visit(n);
    return std::move(sorted_);
  }

 private:
  static constexpr int kUnseen = -1;
  static constexpr int kPlaced = std::numeric_limits<int>::max();

  /// Gives the least depth in the stack that the statement leads back to.
  int visit(int position) {
    if (depths_[position] != kUnseen) return depths_[position];
    const int depth = depths_[position] = static_cast<int>(stack_.size());
    stack_.push_back(position);
    int least = kPlaced;
    for (const int source : sources_of(statements_[position], makers_))
      least = std::min(least, visit(source));
    if (least < depth) return least;
    std::sort(stack_.begin() + depth, stack_.end());
    for (const int member : std::span(stack_).subspan(depth)) {
      Statement& statement = sorted_.emplace_back(std::move(statements_[member]));
      if (statement.recurs()) statement.kind = MapReduce{};
      if (least == depth) statement.kind = Recurrence{};
      depths_[member] = kPlaced;
    }
    stack_.resize(depth);
    return kPlaced;
  }

  std::vector<Statement> statements_;
  std::unordered_map<int, int> makers_;
  std::vector<int> depths_;
  std::vector<int> stack_;
  std::vector<Statement> sorted_;
};

}  // namespace

std::vector<ExprPtr> reads_of_points(const Statement& statement) {
  if (count_points(statement, all_indices(statement)) == 0) return {};
  std::vector<ExprPtr> roots = {statement.body, statement.filter};
  for (const Subscript& subscript : statement.target.subscripts) roots.push_back(subscript.general);
  return reads_under(roots);
}

std::vector<ExprPtr> reads_of_elements(const Statement& statement) {
  if (count_points(statement, kept_indices(statement)) == 0) return {};
  return reads_under({statement.finaliser});
}

std::vector<Statement> sorted_by_reads(std::vector<Statement> statements) {
  return Components(std::move(statements)).run();
}

std::vector<Cycle> find_cycles(std::span<const Statement> statements) {
  const int count = static_cast<int>(statements.size());
  std::unordered_map<int, int> makers;
  for (int n = 0; n < count; ++n) {
    if (statements[n].recurs()) makers[statements[n].target.tensor] = n;
  }
  std::vector<Cycle> cycles;
  for (int first = 0, end = 1; first < count; first = end++) {
    for (int n = first; n < end && statements[n].recurs(); ++n) {
      for (const int source : sources_of(statements[n], makers)) end = std::max(end, source + 1);
    }
    cycles.resize(end, {first, end});
  }
  return cycles;
}

}  // namespace ricci::ir
