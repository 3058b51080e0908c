#include "plan/gpu/stage_work.hpp"

#include <map>
#include <utility>

#include "plan/codegen/nodes.hpp"
#include "plan/loop/scalar/operations.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/ragged.hpp"

namespace ricci::plan::gpu {
namespace {

using ir::Reducer;

double held_bytes_of(DType dtype) { return std::max(bits_of(decoded_element(dtype)) / 8, 4); }

Use use_of(const Nest& nest, const ir::Access& access, std::size_t indices) {
  constexpr double kAnywhere = 1 << 30;
  const ir::TensorInfo& tensor = nest.tensors[access.tensor];
  Use use{.indices = ir::indices_of(access),
          .element_bytes = static_cast<double>(size_of(tensor.dtype)),
          .held_bytes = held_bytes_of(tensor.dtype),
          .is_held = nest.holder_of(access.tensor) >= 0};
  if (use.is_held) return use;
  std::vector<double> strides(indices);
  ir::IndexSet gathered = 0;
  for (std::size_t axis = 0; axis < access.subscripts.size(); ++axis) {
    gathered |= ir::indices_of(access.subscripts[axis].general);
    for (const auto& [index, coefficient] : access.subscripts[axis].affine.terms) {
      strides[index] +=
          static_cast<double>(coefficient) * static_cast<double>(tensor.layout.strides[axis]);
    }
  }
  for (const int index : ir::members(use.indices)) {
    const double stride = ir::contains(gathered, index) ? kAnywhere : std::abs(strides[index]);
    if (stride > 0) use.strides.push_back({index, stride * use.element_bytes});
  }
  std::ranges::stable_sort(use.strides, {}, &Stride::bytes);
  return use;
}

double cost_of_term(const ir::Statement& statement) {
  const Reducer reducer = statement.reducer;
  const double masking = statement.filter ? 1 : 0;
  if (fuses_product(statement)) return masking;
  if (reducer == Reducer::LogSumExp) return masking + 22;
  if (ir::finds_position(reducer)) return masking + 4;
  return masking + (reducer == Reducer::Max || reducer == Reducer::Min ? 3 : 1);
}

std::vector<Arithmetic> arithmetic_of(const ir::Statement& statement) {
  constexpr double kEdge = 3;
  const IndicesByNode indices = indices_by_node(statement);
  std::map<ir::IndexSet, double> costs;
  for (const ir::ExprPtr& node : nodes_of(statement)) {
    double& cost = costs[indices.at(node.get())];
    cost += node_cost(*node) * (node->type == DType::F64 ? 2 : 1);
    for (const ir::Subscript& subscript : node->access.subscripts) {
      if (subscript.general || subscript.edge != ir::Edge::None) cost += kEdge;
    }
  }
  if (reduces(statement)) costs[all_indices(statement)] += cost_of_term(statement);
  std::vector<Arithmetic> arithmetic;
  for (const auto& [set, cost] : costs) {
    if (cost > 0) arithmetic.push_back({set, cost});
  }
  return arithmetic;
}

}  // namespace

Machine::Machine(const Target& target)
    : cores(target.cores),
      threads(target.group.threads),
      warp(target.group.warp),
      memory_bytes(static_cast<double>(target.group.memory_bytes)) {
  if (!target.group.is_tiny) return;
  cores = 4;
  threads = std::min(threads, 16);
  warp = 4;
  sector_bytes = 8;
  latency = 40;
  launch = 20;
  most_terms = 8;
}

Workload::Workload(const Nest& nest, int number)
    : nest(nest),
      number(number),
      kept(kept_indices(stage().statement)),
      reduced(reduced_indices(stage().statement)),
      rounds_by_order(plan::rounds_by_order(stage().statement)),
      target(use_of(nest, stage().statement.target, stage().statement.indices.size())),
      arithmetic(arithmetic_of(stage().statement)) {
  const ir::Statement& statement = stage().statement;
  for (const ir::Index& index : statement.indices) lengths.push_back(index.extent);
  for (const RaggedRange& range : ragged_ranges(statement)) {
    is_ragged = true;
    // A few ranges may well be long, and groups had better share the whole index.
    constexpr double kFewRanges = 64;
    if (count_points(statement, range.owners()) <= kFewRanges) continue;
    has_short_ranges = true;
    const double share =
        static_cast<double>(lengths[range.index]) / count_points(statement, range.owners());
    lengths[range.index] = static_cast<std::int64_t>(std::ceil(share));
  }
  for (Cluster& cluster : clusters_of(nest.tensors, statement)) {
    Use& use = reads.emplace_back(use_of(nest, cluster.access(), statement.indices.size()));
    if (!is_ragged && !statement.scatters) use.window = window_reach(nest, cluster);
    if (use.window) use.held_bytes = held_bytes_of(window_type(*cluster.reads[0]));
    use.cluster = std::move(cluster);
  }
  const int words = size_of(statement.body->type) == 8 ? 2 : 1;
  const int position_words = count_points(statement, reduced) < 0x1p31 ? 1 : 2;
  state_words = words + (statement.reducer == Reducer::LogSumExp ? words : 0) +
                (ir::finds_position(statement.reducer) ? position_words : 0);
  for (int child = number + 1; child < std::ssize(nest.stages); ++child) {
    if (nest.stages[child].parent == number) children.push_back(child);
  }
}

}  // namespace ricci::plan::gpu
