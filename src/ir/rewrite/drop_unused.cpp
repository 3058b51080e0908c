// a[i] := f(x[i]); b[i] := g(x[i])
//
// becomes
//
// b[i] := g(x[i])
#include <algorithm>
#include <set>
#include <utility>

#include "ir/rewrite/cycles.hpp"
#include "ir/rewrite/edit.hpp"

namespace ricci::ir {

Program drop_unused(Program program) {
  std::set<int> buffers(program.results.begin(), program.results.end());
  std::set<int> groups;
  std::vector<Statement> all = std::exchange(program.statements, {});
  const auto is_needed = [&](const Statement& statement) {
    const TensorInfo& target = program.tensors[statement.target.tensor];
    // A program that only measures leaves the arguments to the complete one.
    return statement.check() || (target.argument >= 0 && program.complete) ||
           buffers.contains(target.buffer) || groups.contains(target.alias_group);
  };
  const std::vector<Cycle> cycles = find_cycles(all);
  for (int last = static_cast<int>(all.size()) - 1; last >= 0; last = cycles[last].first - 1) {
    const int first = cycles[last].first;
    if (std::none_of(&all[first], &all[last] + 1, is_needed)) continue;
    for (int n = last; n >= first; --n) {
      for (const ExprPtr& read : reads_of(all[n])) {
        buffers.insert(program.tensors[read->access.tensor].buffer);
        const int group = program.tensors[read->access.tensor].alias_group;
        if (group >= 0) groups.insert(group);
      }
      program.statements.push_back(std::move(all[n]));
    }
  }
  std::ranges::reverse(program.statements);
  return program;
}

}  // namespace ricci::ir
