// O[i,e] := exp(S[i,j] - l[i]) * V[j,e]
//
// becomes
//
// P[i,j] := exp(S[i,j] - l[i]); O[i,e] := P[i,j] * V[j,e]
//
// and fusion then holds P per block. Kernels hoist out of their reducing loops themselves.
#include <bit>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/choices.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"
#include "plan/passes/ragged.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;
using ir::IndexSet;
using ir::Statement;

/// Instructions saved for each element of the part, and in all, that pay for storing and loading.
constexpr double kLeastSavedEach = 96;
constexpr double kLeastSaved = 1 << 17;
constexpr int kCostlyFunction = 6;
/// A part can have parts, but not without end.
constexpr int kDeepest = 4;

class Hoister {
 public:
  Hoister(ir::Program& program, const Statement& statement)
      : program_(program),
        statement_(statement),
        reduced_(reduced_indices(statement)),
        choices_(choice_indices(statement)) {
    for (const ExprPtr& node : ir::nodes_of({statement.body})) {
      IndexSet indices = own_indices(*node);
      bool reads = node->op == ir::Op::Read;
      for (const ExprPtr& child : children_of(*node)) {
        indices |= indices_[child.get()];
        reads = reads || reading_.contains(child.get());
      }
      indices_[node.get()] = indices;
      if (reads) reading_.insert(node.get());
    }
  }

  /// Gives the statement over its parts, which it adds to `parts`.
  Statement run(std::vector<Statement>& parts) {
    choose(statement_.body);
    if (chosen_.empty()) return statement_;
    choose_shared();
    return rewrite(statement_, [&](const ExprPtr& original, const ExprPtr& node) {
      if (!chosen_.contains(original.get())) return node;
      const std::string& name = program_.tensors[statement_.target.tensor].name;
      Part part = extract_part(program_.tensors, statement_,
                               {.name = name + ".part" + std::to_string(parts.size() + 1),
                                .body = node,
                                .kept = indices_[original.get()]});
      parts.push_back(std::move(part.statement));
      return part.value;
    });
  }

 private:
  /// Picks the largest expressions that are worth it.
  void choose(const ExprPtr& node) {
    if (!visited_.insert(node.get()).second) return;
    if (node->op != ir::Op::Read && is_worth_it(node)) {
      chosen_.insert(node.get());
      return;
    }
    for (const ExprPtr& operand : node->operands) choose(operand);
    // A position that follows from indices alone is not worth a place in the kernel.
    for (const ir::Subscript& subscript : node->access.subscripts) {
      if (reading_.contains(subscript.general.get())) choose(subscript.general);
    }
  }

  /// A costly expression that several parts hold is a part too, or each would compute it.
  void choose_shared() {
    std::vector<ExprPtr> parts = ir::nodes_of({statement_.body});
    std::erase_if(parts, [&](const ExprPtr& node) { return !chosen_.contains(node.get()); });
    std::unordered_map<const ir::Expr*, int> holders;
    for (const ExprPtr& part : parts) {
      for (const ExprPtr& node : ir::nodes_of({part})) ++holders[node.get()];
    }
    for (const ExprPtr& node : ir::nodes_of(parts)) {
      for (const ExprPtr& operand : node->operands) {
        if (holders[operand.get()] > holders[node.get()] && node->op != ir::Op::Read &&
            total_cost(operand) >= kCostlyFunction && is_worth_it(operand)) {
          chosen_.insert(operand.get());
        }
      }
    }
  }

  bool is_worth_it(const ExprPtr& node) {
    const IndexSet indices = indices_[node.get()];
    IndexSet lacked =
        all_indices(statement_) & ((indices & reduced_) != 0 ? ~indices : ~reduced_ & ~indices);
    // A tile computes all the alternatives at once.
    lacked &= ~choices_;
    for (const RaggedRange& range : ragged_ranges(statement_)) {
      if (!range.is_sparse || !ir::contains(indices, range.index)) continue;
      // The part would have every pair, of which the range visits few.
      if ((indices & range.owners) != 0) return false;
      lacked &= ~range.owners;
    }
    const double repeats = visited_points(statement_, lacked) - 1;
    if (repeats < 1 || indices == 0 || std::popcount(indices) > kMaxRank) return false;
    const int cost = total_cost(node);
    const bool is_cheap = cost < kCostlyFunction;
    if (is_cheap && (!reading_.contains(node.get()) || (indices & reduced_) == 0)) return false;
    return cost * repeats >= (is_cheap ? kLeastSavedEach : kCostlyFunction * 4) &&
           cost * repeats * count_points(statement_, indices) >= kLeastSaved;
  }

  ir::Program& program_;
  const Statement& statement_;
  IndexSet reduced_;
  IndexSet choices_;
  std::unordered_map<const ir::Expr*, IndexSet> indices_;
  std::unordered_set<const ir::Expr*> reading_;
  std::unordered_set<const ir::Expr*> visited_;
  std::unordered_set<const ir::Expr*> chosen_;
};

/// A maximum gains nothing from meeting its terms again, as it would along a broadcast axis.
Statement without_repeats(Statement statement) {
  if (statement.reducer < ir::Reducer::Max || statement.reducer > ir::Reducer::Any ||
      statement.scatters() || goes_in_order(statement)) {
    return statement;
  }
  const IndexSet unused = reduced_indices(statement) & ~ir::indices_of(statement.body) &
                          ~ir::indices_of(statement.filter);
  // Its filter and its finaliser need something to be reduced.
  if (unused == 0 || unused == reduced_indices(statement) || count_points(statement, unused) == 0)
    return statement;
  return with_indices(statement, all_indices(statement) & ~unused);
}

void add_with_parts(ir::Program& program, Statement statement, int depth) {
  if (!statement.scatters() && depth < kDeepest) {
    std::vector<Statement> parts;
    statement = Hoister(program, statement).run(parts);
    for (Statement& part : parts) add_with_parts(program, std::move(part), depth + 1);
  }
  program.statements.push_back(std::move(statement));
}

}  // namespace

ir::Program hoist_invariants(ir::Program program) {
  expand_each(program, [&](Statement statement) {
    add_with_parts(program, without_repeats(std::move(statement)), 0);
  });
  return program;
}

}  // namespace ricci::plan
