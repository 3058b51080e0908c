#include "plan/gpu/plan_gpu.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "core/check.hpp"
#include "plan/codegen/describe.hpp"
#include "plan/gpu/describe_groups.hpp"
#include "plan/gpu/emit/groups.hpp"
#include "plan/gpu/library_product.hpp"
#include "plan/gpu/split_reduction.hpp"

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

Plan make_plan(const ir::Program& program, Partition partition, const Target& target,
               Describe describe) {
  Plan plan{std::move(partition.tensors)};
  std::vector<Nest> nests;
  const auto add_step = [&](Step step, const Nest& nest) {
    for (const ir::Statement& rider : nest.riders) add_work(step, rider, nest.tensors);
    for (const Stage& stage : nest.stages) {
      if (stage.role != Role::Window) add_work(step, stage.statement, nest.tensors);
    }
    plan.steps.push_back(std::move(step));
    if (describe == Describe::Yes) nests.push_back(nest);
  };
  const std::function<void(Nest)> add_nest = [&](Nest nest) {
    ir::Program joins = store_parts(nest, plan.tensors);
    add_step(emit(nest, target, static_cast<int>(program.scalars.size())), nest);
    if (joins.statements.empty()) return;
    for (Kernel& kernel : fuse(std::move(joins), target)) add_nest(std::move(kernel.nest));
  };
  for (Kernel& kernel : partition.kernels) {
    if (std::optional<LibraryRoute> route = library_route(plan.tensors, kernel, target)) {
      plan.tensors = std::move(route->tensors);
      add_step(std::move(route->step), {plan.tensors, {{std::move(route->product)}}});
      if (route->rest) add_nest(std::move(route->rest->nest));
    } else {
      add_nest(std::move(kernel.nest));
    }
  }
  if (describe == Describe::Yes) plan.description = gpu::describe(program, plan, nests);
  return plan;
}

}  // namespace ricci::plan::gpu
