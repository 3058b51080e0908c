#include "plan/plan.hpp"

#include <utility>

#include "ir/rewrite/edit.hpp"
#include "plan/cpu/plan_cpu.hpp"
#include "plan/gpu/choices.hpp"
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

}  // namespace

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

Plan make_plan(const ir::Program& program, const Target& target, Describe wanted,
               std::string_view choice) {
  if (target.interprets) return statement_by_statement(program, wanted);
  gpu::require_types(program, target);
  if (rows::is_scan_or_sort(program)) return rows::make_plan(program, target, wanted);
  if (!target.is_gpu()) return plan_for_cpu(program, simplify(program, target), target, wanted);
  gpu::Partition kernels = gpu::partition(simplify(program, target), target);
  gpu::make_choice(kernels, target, choice);
  return gpu::make_plan(program, std::move(kernels), target, wanted);
}

std::vector<std::string> list_choices(const ir::Program& program, const Target& target, int most) {
  if (!target.is_gpu() || rows::is_scan_or_sort(program)) return {};
  gpu::require_types(program, target);
  return gpu::list_choices(gpu::partition(simplify(program, target), target), target, most);
}

}  // namespace ricci::plan
