#include "plan/gpu/partition.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "plan/gpu/riders.hpp"
#include "plan/gpu/running_maximum.hpp"
#include "plan/gpu/scheduler.hpp"
#include "plan/passes/passes.hpp"

namespace ricci::plan::gpu {
namespace {

/// Makes results of the tensors that a statement outside the program names.
void expose(ir::Program& program, const ir::Statement& other) {
  program.results.push_back(other.target.tensor);
  for (const ir::ExprPtr& read : reads_of(other)) program.results.push_back(read->access.tensor);
  std::erase_if(program.results, [&](int tensor) { return tensor >= std::ssize(program.tensors); });
}

void add_fused(Partition& whole, ir::Program program, const Target& target) {
  program = recompute_maps(std::move(program), target);
  if (target.has_bf16_tensor_cores()) program = round_factors(std::move(program));
  // One buffer stays free for the winners of a split ArgMax, or for kLastFailure.
  program = limit_tensors(absorb_maps(std::move(program)), target.group.buffers - 1);
  whole.tensors = program.tensors;
  std::ranges::move(join_maps(fuse(std::move(program), target), whole.tensors, target),
                    std::back_inserter(whole.kernels));
}

}  // namespace

Partition partition(ir::Program program, const Target& target) {
  Partition whole;
  program = pick_labels(flatten_maps(std::move(program)));
  for (int position = 0; position < std::ssize(program.statements); ++position) {
    std::optional<OnePass> pass = find_one_pass(program, position);
    std::optional<Nest> nest = pass ? schedule(pass->nest, target) : std::nullopt;
    if (!pass || !nest) continue;
    ir::Program before = program;
    before.statements = std::move(pass->before);
    program.statements = std::move(pass->after);
    for (const ir::Statement& later : program.statements) expose(before, later);
    for (const Stage& stage : pass->nest.stages) expose(before, stage.statement);
    if (const auto& running = pass->nest.running) {
      expose(before, running->weighting);
      for (const ir::Statement& result : running->row_results) expose(before, result);
    }
    for (const ir::Statement& earlier : before.statements)
      program.results.push_back(earlier.target.tensor);
    program.results.push_back(pass->nest.stages[0].statement.target.tensor);
    add_fused(whole, std::move(before), target);
    whole.kernels.push_back({std::move(pass->nest), std::move(*nest)});
    program.tensors = whole.tensors;
    position = -1;
  }
  add_fused(whole, std::move(program), target);
  return whole;
}

}  // namespace ricci::plan::gpu
