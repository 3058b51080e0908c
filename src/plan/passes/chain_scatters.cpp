// t[i] := 0;  t[k[n]] += v[n];  u[i] := a[i] + t[i]
//
// becomes
//
// u[i] := a[i];  u[k[n]] += v[n]
//
// whose copy `update_in_place` may drop in turn. So the gradients of many lookups in one table fill
// one tensor, and not one each.
#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;
using ir::Statement;

class Chains {
 public:
  explicit Chains(const ir::Program& program)
      : program_(program), writers_(program), uses_(program.tensors.size()) {
    for (int n = 0; n < std::ssize(program.statements); ++n) {
      for (const ir::Access& access : accesses_of(program.statements[n]))
        uses_[program.tensors[access.tensor].buffer].push_back(n);
    }
    for (const int result : program.results) uses_[program.tensors[result].buffer].push_back(-1);
  }

  /// The position of the scatter into zeros that only this term of the sum at `position` reads.
  std::optional<int> scatter_behind(const ir::Expr& term, int position) const {
    if (term.op != ir::Op::Read) return {};
    const Statement& sum = program_.statements[position];
    const ir::TensorInfo& own = program_.tensors[term.access.tensor];
    const ir::TensorInfo& total = program_.tensors[sum.target.tensor];
    const std::vector<int>& uses = uses_[term.access.tensor];
    if (uses.size() != 3 || uses[2] != position || own.argument >= 0 || own.dtype != total.dtype ||
        own.layout.shape != total.layout.shape || !same_subscripts(term.access, sum.target)) {
      return {};
    }
    const Statement& fill = program_.statements[uses[0]];
    const Statement& scatter = program_.statements[uses[1]];
    const bool adds = scatter.scatters() && scatter.write == ir::Write::Add &&
                      scatter.reducer == ir::Reducer::Sum && !scatter.finaliser;
    return adds && fill.target.tensor == term.access.tensor &&
                   scatter.target.tensor == term.access.tensor && defines_all(program_, fill) &&
                   is_constant(fill.body, 0) &&
                   !writers_.overwrite(reads_of(scatter), uses[1], position)
               ? std::optional(uses[1])
               : std::nullopt;
  }

 private:
  const ir::Program& program_;
  Writers writers_;
  /// By buffer, the position of each access.
  std::vector<std::vector<int>> uses_;
};

}  // namespace

ir::Program chain_scatters(ir::Program program) {
  const Chains chains(program);
  std::vector<Statement> statements;
  for (int n = 0; n < std::ssize(program.statements); ++n) {
    const Statement& sum = program.statements[n];
    statements.push_back(sum);
    if (sum.body->op != ir::Op::Add || !defines_all(program, sum)) continue;
    for (const int side : {1, 0}) {
      const std::optional<int> found = chains.scatter_behind(*sum.body->operands[side], n);
      if (!found) continue;
      statements.back().body = sum.body->operands[1 - side];
      Statement& scatter = statements.emplace_back(program.statements[*found]);
      scatter.target.tensor = sum.target.tensor;
      scatter.call = sum.call;
      break;
    }
  }
  program.statements = std::move(statements);
  return drop_unused(std::move(program));
}

}  // namespace ricci::plan
