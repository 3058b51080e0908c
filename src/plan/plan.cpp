#include "plan/plan.hpp"

#include "core/check.hpp"
#include "ir/rewrite/walk.hpp"

namespace ricci::plan {

Plan make_plan(const ir::Program& program, const Target& target, Describe) {
  if (!target.interprets) fail("this device cannot run formulas yet");
  Plan plan{program.tensors};
  for (const ir::Statement& statement : program.statements) {
    Step step{statement, std::vector<int>(program.tensors.size(), -1), statement.target.tensor};
    step.buffers[step.written] = step.written;
    for (const ir::ExprPtr& read : reads_of(statement)) {
      step.buffers[read->access.tensor] = read->access.tensor;
    }
    step.check = statement.check;
    plan.steps.push_back(std::move(step));
  }
  return plan;
}

}  // namespace ricci::plan
