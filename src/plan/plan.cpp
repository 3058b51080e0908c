#include "plan/plan.hpp"

#include <utility>

#include "ir/rewrite/edit.hpp"
#include "plan/cpu/plan_cpu.hpp"
#include "plan/gpu/plan_gpu.hpp"
#include "plan/passes/passes.hpp"
#include "plan/scans_and_sorts.hpp"

namespace ricci::plan {
namespace {

Plan statement_by_statement(const ir::Program& program, Describe wanted) {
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
  if (wanted == Describe::Yes) plan.description = "each statement is interpreted, and stored\n";
  return plan;
}

ir::Program simplify(ir::Program program, const Target& target) {
  program = lower_writes(std::move(program), target);
  for (const auto pass : {ir::drop_unused, run_checks_first, inline_statements, order_products,
                          hoist_invariants, separate_overlaps}) {
    program = pass(std::move(program));
  }
  std::vector<int> writers(program.tensors.size());
  for (const ir::Statement& statement : program.statements) {
    program.tensors[statement.target.tensor].is_rewritten = ++writers[statement.target.tensor] > 1;
  }
  return program;
}

}  // namespace

Plan make_plan(const ir::Program& program, const Target& target, Describe wanted) {
  if (target.interprets) return statement_by_statement(program, wanted);
  gpu::require_types(program, target);
  if (rows::is_scan_or_sort(program)) return rows::make_plan(program, target, wanted);
  ir::Program simple = simplify(program, target);
  return (target.is_gpu() ? gpu::make_plan : plan_for_cpu)(program, std::move(simple), target,
                                                           wanted);
}

}  // namespace ricci::plan
