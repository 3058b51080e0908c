// a[i] := f(x[i]); b[i] := g(x[i])
//
// becomes
//
// b[i] := g(x[i])
#include <algorithm>
#include <set>
#include <utility>

#include "ir/rewrite/edit.hpp"

namespace ricci::ir {

Program drop_unused(Program program) {
  std::set<int> buffers(program.results.begin(), program.results.end());
  std::set<int> groups;
  std::vector<Statement> all = std::exchange(program.statements, {});
  for (auto statement = all.rbegin(); statement != all.rend(); ++statement) {
    const TensorInfo& target = program.tensors[statement->target.tensor];
    // A program that only measures leaves the arguments to the complete one.
    const bool is_seen = statement->check() || (target.argument >= 0 && program.complete);
    if (!is_seen && !buffers.contains(target.buffer) && !groups.contains(target.alias_group)) {
      continue;
    }
    for (const ExprPtr& read : reads_of(*statement)) {
      buffers.insert(program.tensors[read->access.tensor].buffer);
      const int group = program.tensors[read->access.tensor].alias_group;
      if (group >= 0) groups.insert(group);
    }
    program.statements.push_back(std::move(*statement));
  }
  std::ranges::reverse(program.statements);
  return program;
}

}  // namespace ricci::ir
