#include "plan/passes/weight_panels.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/sizes.hpp"

namespace ricci::plan {

ir::ExprPtr weights_of(const Steps& steps, int statement) {
  const ir::Statement& own = steps.program.statements[statement];
  const int time = steps.index_of(statement, steps.times[0]);
  for (const ir::ExprPtr& node : ir::nodes_of({own.body})) {
    const ir::IndexSet named = indices_of(node->access);
    const auto makes_it = [&](const auto& each) {
      return each.target.tensor == node->access.tensor;
    };
    if (node->op == ir::Op::Read && is_affine(node->access) && !ir::contains(named, time) &&
        (named & kept_indices(own)) != 0 && (named & reduced_indices(own)) != 0 &&
        std::ranges::none_of(steps.program.statements, makes_it) &&
        count_points(own, named) * size_of(node->dtype) <=
            bytes_of(steps.program.tensors[node->access.tensor])) {
      return node;
    }
  }
  return nullptr;
}

std::vector<ir::Statement> pack_weights(Steps& steps, const Target& target) {
  constexpr std::int64_t kFewSteps = 4;
  std::vector<ir::Statement> packs;
  std::vector<ir::TensorInfo>& tensors = steps.program.tensors;
  for (int n = 0; n < std::ssize(steps.program.statements); ++n) {
    ir::Statement& statement = steps.program.statements[n];
    const ir::ExprPtr weights = weights_of(steps, n);
    if (!weights || target.is_gpu() || steps.times[0].steps < kFewSteps) continue;
    const int column = index_on(statement.target, std::ssize(statement.target.subscripts) - 1);
    const std::int64_t width =
        target.vector_registers / 8 * target.vector_bytes / size_of(weights->type);
    const ir::IndexSet named = indices_of(weights->access);
    const int lane = static_cast<int>(statement.indices.size());
    if (!ir::contains(named, column) || statement.indices[column].extent % width != 0 ||
        statement.indices[column].extent == width || std::popcount(named) >= kMaxRank ||
        lane == ir::kMostIndices) {
      continue;
    }
    ir::Substitution split = ir::keep_indices(lane);
    split[column] = ir::Affine::of(column) * width + ir::Affine::of(lane);
    statement.indices[column].extent /= width;
    statement.indices.push_back({"lane", width});

    std::vector<int> axes = ir::members(named);
    std::ranges::stable_partition(
        axes, [&](int index) { return ir::contains(kept_indices(statement), index); });
    axes.push_back(lane);
    ir::Statement pack = {.indices = statement.indices,
                          .target = {},
                          .body = substitute(weights, split),
                          .call = statement.call};
    Dims shape;
    for (const int index : axes) {
      pack.target.subscripts.push_back({ir::Affine::of(index)});
      shape.push_back(statement.indices[index].extent);
    }
    pack.target.tensor = add_tensor(tensors, tensors[weights->access.tensor].name + ".panels",
                                    weights->dtype, shape);
    packs.push_back(with_indices(pack, kept_indices(pack)));

    // The read is marked first, since the split would change its new subscripts too.
    const ir::ExprPtr mark = ir::read({pack.target.tensor, {}}, weights->dtype);
    statement = rewrite(std::move(statement), [&](const ir::ExprPtr& old, const ir::ExprPtr& node) {
      return old == weights ? mark : node;
    });
    statement = rewrite_accesses(
        substitute(std::move(statement), split),
        [&](const ir::Access& at) { return at.tensor == pack.target.tensor ? pack.target : at; });
  }
  return packs;
}

}  // namespace ricci::plan
