#include "plan/gpu/plan_gpu.hpp"

#include <algorithm>
#include <utility>

#include "core/check.hpp"
#include "plan/codegen/describe.hpp"
#include "plan/gpu/describe_groups.hpp"
#include "plan/gpu/emit/groups.hpp"
#include "plan/gpu/hold.hpp"
#include "plan/gpu/scheduler.hpp"
#include "plan/passes/passes.hpp"

namespace ricci::plan::gpu {

void require_types(const ir::Program& program, const Target& target) {
  if (target.has_f64) return;
  for (const ir::Statement& statement : program.statements) {
    // A bare number is F64 until it meets a tensor, and the host can round that.
    const auto is_wide = [](const ir::ExprPtr& node) {
      return node->type == DType::F64 && node->op > ir::Op::Scalar;
    };
    if (program.tensors[statement.target.tensor].dtype == DType::F64 ||
        std::ranges::any_of(nodes_of(statement), is_wide)) {
      fail("{} needs f64, which this device lacks\n  use f32, or run the formula on cpu",
           program.tensors[statement.target.tensor].name);
    }
  }
}

Plan make_plan(const ir::Program& program, ir::Program simple, const Target& target,
               Describe describe) {
  simple = absorb_maps(recompute_maps(std::move(simple)));
  // One buffer stays free for the winners of a split ArgMax.
  simple = limit_tensors(std::move(simple), target.group.buffers - 1);
  Plan plan{simple.tensors};
  std::vector<Nest> nests;
  for (Nest& nest : fuse(std::move(simple), target)) {
    nests.push_back(std::move(nest));
    while (const std::optional<ir::Statement> join = store_parts(nests.back(), plan.tensors)) {
      nests.push_back(schedule_alone(plan.tensors, *join, target));
    }
  }
  for (const Nest& nest : nests) {
    Step& step = plan.steps.emplace_back(emit(nest, target));
    for (const Stage& stage : nest.stages) {
      if (stage.role != Role::Window) add_work(step, stage.statement, nest.tensors);
    }
  }
  if (describe == Describe::Yes) plan.description = gpu::describe(program, plan, nests);
  return plan;
}

}  // namespace ricci::plan::gpu
