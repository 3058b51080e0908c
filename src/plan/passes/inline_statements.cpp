// r[i,j] := (x[i,d] - y[j,d])^2; a[i] := exp(-r[i,j])      with two values of d
//
// becomes
//
// a[i] := exp(-((x[i,0] - y[j,0])^2 + (x[i,1] - y[j,1])^2))
#include <algorithm>
#include <set>
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;
using ir::Statement;

/// Keeps compile times and the depth of recursion in bounds.
constexpr std::size_t kMostNodes = 400;
/// An expression of so few instructions is quicker to compute again than to load.
constexpr int kCheap = 4;

/// Whether every read lacks some kept index, as in a table of pairs.
bool expands(const Statement& statement) {
  const ir::IndexSet kept = kept_indices(statement);
  return std::ranges::all_of(reads_of(statement), [&](const ExprPtr& read) {
    return (kept & ~indices_of(read->access)) != 0;
  });
}

/// A short reduction written out term by term, or null.
ExprPtr unrolled(const Statement& statement) {
  const double terms = count_points(statement, reduced_indices(statement));
  const double most_terms = expands(statement) ? 12 : 4;
  if (terms > most_terms || statement.filter || statement.reducer > ir::Reducer::Any)
    return nullptr;
  ExprPtr total;
  for (int term = 0; term < static_cast<int>(terms); ++term) {
    ir::Substitution point = ir::keep_indices(statement.indices.size());
    std::int64_t rest = term;
    for (const int index : ir::members(reduced_indices(statement))) {
      point[index] = {{}, rest % statement.indices[index].extent};
      rest /= statement.indices[index].extent;
    }
    const ExprPtr value = substitute(statement.body, point);
    total = total ? combine(statement.reducer, total, value) : value;
  }
  return ir::finalise(statement.finaliser, total);
}

class Inliner {
 public:
  explicit Inliner(ir::Program& program) : program_(program), readers_(program.tensors.size()) {
    for (int n = 0; n < std::ssize(program.statements); ++n) note_reads(n);
  }

  /// The statements after `position` are final, so their reads are all the uses that there are.
  void try_inline(int position, bool at_any_cost = false) {
    const Statement& producer = program_.statements[position];
    const ExprPtr element = reduces(producer) ? unrolled(producer) : producer.body;
    if (!element || !is_worth_it(position, element, at_any_cost)) return;

    const int tensor = producer.target.tensor;
    const ExprPtr value = ir::cast(element, program_.tensors[tensor].dtype);
    for (const ExprPtr& read : reads_of(producer)) readers_[read->access.tensor].erase(position);
    for (const int reader : std::exchange(readers_[tensor], {})) {
      Statement& consumer = program_.statements[reader];
      consumer = share_common(rewrite(consumer, [&](const ExprPtr&, const ExprPtr& node) {
        return node->access.tensor == tensor ? value_at(producer, value, node->access) : node;
      }));
      note_reads(reader);
    }
  }

 private:
  void note_reads(int position) {
    for (const ExprPtr& read : reads_of(program_.statements[position])) {
      readers_[read->access.tensor].insert(position);
    }
  }

  static ExprPtr value_at(const Statement& producer, const ExprPtr& value,
                          const ir::Access& access) {
    ir::Substitution point(producer.indices.size());
    for (std::size_t axis = 0; axis < access.subscripts.size(); ++axis) {
      const auto& terms = producer.target.subscripts[axis].affine.terms;
      if (!terms.empty()) point[terms[0].index] = access.subscripts[axis].affine;
    }
    return substitute(value, point);
  }

  /// Whether what the producer reads is the same when `reader` runs.
  bool inputs_last(int position, int reader, bool is_late) const {
    const std::vector<ExprPtr> inputs = reads_of(program_.statements[position]);
    // `separate_overlaps` looks after a map-reduce's own write, but not an update's, nor one
    // that comes to overlap after that pass has run.
    const int end = is_late || program_.statements[reader].scatters ? reader + 1 : reader;
    for (int n = position + 1; n < end; ++n) {
      if (overwrites(program_.tensors, program_.statements[n], inputs)) return false;
    }
    return true;
  }

  bool is_worth_it(int position, const ExprPtr& element, bool at_any_cost) const {
    const Statement& producer = program_.statements[position];
    const std::size_t size = ir::nodes_of({element}).size();
    int uses = 0;
    bool in_window = false;
    for (const int reader : readers_[producer.target.tensor]) {
      const std::vector<ExprPtr> nodes = nodes_of(program_.statements[reader]);
      std::size_t grown = nodes.size();
      for (const ExprPtr& node : nodes) {
        if (node->access.tensor != producer.target.tensor) continue;
        if (!is_affine(node->access)) return false;
        for (const ir::Subscript& subscript : node->access.subscripts) {
          in_window = in_window || subscript.affine.terms.size() > 1;
        }
        ++uses;
        grown += size;
      }
      if (grown > kMostNodes || !inputs_last(position, reader, at_any_cost)) return false;
    }
    if (at_any_cost) return true;
    // A use that only lacks an index is fine: `hoist_invariants` takes the costly part out again.
    if (in_window) return total_cost(element) == 0;
    return total_cost(element) * (uses - 1) <= kCheap && (uses == 1 || !reduces(producer));
  }

  ir::Program& program_;
  std::vector<std::set<int>> readers_;
};

}  // namespace

ir::Program inline_statements(ir::Program program) {
  const std::vector<bool> is_intermediate = find_intermediates(program);
  Inliner inliner(program);
  for (int n = static_cast<int>(program.statements.size()) - 1; n >= 0; --n) {
    if (is_intermediate[program.statements[n].target.tensor]) inliner.try_inline(n);
  }
  return drop_unused(std::move(program));
}

ir::Program inline_maps(ir::Program program, const std::vector<int>& tensors) {
  Inliner inliner(program);
  for (int n = static_cast<int>(program.statements.size()) - 1; n >= 0; --n) {
    if (std::ranges::count(tensors, program.statements[n].target.tensor) > 0)
      inliner.try_inline(n, true);
  }
  return drop_unused(std::move(program));
}

}  // namespace ricci::plan
