#include "plan/gpu/stage_work.hpp"

#include <map>
#include <utility>

#include "plan/codegen/nodes.hpp"
#include "plan/gpu/windows.hpp"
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
  use.vector = vector_of(tensor, access);
  if (use.vector.axis < 0) return use;
  for (const auto& [index, coefficient] : access.subscripts[use.vector.axis].affine.terms) {
    if (coefficient == 1 && strides[index] == 1 && !ir::contains(gathered, index))
      use.along |= ir::only(index);
  }
  return use;
}

double cost_of_term(const ir::Statement& statement, const GpuCosts& costs) {
  const Reducer reducer = statement.reducer;
  const double masking = statement.filter ? 1 : 0;
  if (fuses_product(statement)) return masking;
  if (reducer == Reducer::LogSumExp) return masking + costs.logsumexp_term;
  if (ir::finds_position(reducer)) return masking + costs.position_term;
  return masking + (reducer == Reducer::Max || reducer == Reducer::Min ? costs.extreme_term : 1);
}

std::vector<Arithmetic> arithmetic_of(const ir::Statement& statement, const GpuCosts& constants) {
  const IndicesByNode indices = indices_by_node(statement);
  std::map<ir::IndexSet, double> costs;
  for (const ir::ExprPtr& node : nodes_of(statement)) {
    double& cost = costs[indices.at(node.get())];
    cost += node_cost(*node) * (node->type == DType::F64 ? 2 : 1);
    for (const ir::Subscript& subscript : node->access.subscripts) {
      if (subscript.general || subscript.edge != ir::Edge::None) cost += constants.edge;
    }
  }
  if (reduces(statement)) costs[all_indices(statement)] += cost_of_term(statement, constants);
  std::vector<Arithmetic> arithmetic;
  for (const auto& [set, cost] : costs) {
    if (cost > 0) arithmetic.push_back({set, cost});
  }
  return arithmetic;
}

/// What a read may be a factor as, if it can be in shared memory, or else in a root's registers.
std::optional<Factor> factor_of(const Workload& work, const Use& use, const Target& target) {
  const ir::Expr& read = *use.cluster.reads[0];
  const int holder = work.nest.holder_of(read.access.tensor);
  const bool is_staged = holder < 0
                             ? use.window && pads_with_zeros(read)
                             : work.nest.stages[holder].role != Role::Row && is_affine(read.access);
  if (!is_staged || use.cluster.reads.size() > 1) return {};
  if (read.dtype == DType::F32)
    return target.allows_tf32 ? std::optional(Factor::TF32) : std::nullopt;
  if (read.dtype == DType::F16) return Factor::F16;
  return read.dtype == DType::BF16 ? std::optional(Factor::BF16) : std::nullopt;
}

ir::IndexSet alone_in(const Use& use) {
  ir::IndexSet alone = 0;
  ir::IndexSet others = 0;
  for (const Reach& reach : use.window ? *use.window : use.cluster.reach) {
    const ir::IndexSet indices = indices_of({reach});
    const bool is_alone = reach.terms.size() == 1 && reach.terms[0].coefficient == 1;
    others |= indices & (is_alone ? alone : indices);
    alone |= indices;
  }
  return alone & ~others;
}

std::optional<Product> product_of(const Workload& work, const Target& target) {
  const ir::Statement& statement = work.stage().statement;
  if (target.matrices.empty() || !fuses_product(statement) || statement.has_fixed_order ||
      work.is_ragged || statement.body->type != DType::F32) {
    return {};
  }
  Product product;
  std::array<std::optional<Factor>, 2> factors;
  std::array<ir::IndexSet, 2> indices = {};
  for (const int n : {0, 1}) {
    const auto use = std::ranges::find(work.reads, statement.body->operands[n],
                                       [](const Use& each) { return each.cluster.reads[0]; });
    if (use == work.reads.end()) return {};
    product.reads[n] = static_cast<int>(use - work.reads.begin());
    product.alone[n] = alone_in(*use);
    factors[n] = factor_of(work, *use, target);
    indices[n] = use->indices;
  }
  if (work.running() != nullptr && work.running()->may_round) factors[0] = factors[1];
  product.own = {indices[0] & ~indices[1] & work.kept, indices[1] & ~indices[0] & work.kept};
  product.depth = indices[0] & indices[1] & work.reduced;
  // A filter must be one that makes the terms of one factor 0.
  const ir::IndexSet filtered = ir::indices_of(statement.filter) & work.kept;
  if ((filtered & ~indices[0]) != 0 && (filtered & ~indices[1]) != 0) return {};
  const auto found = std::ranges::find_if(
      target.matrices, [&](const auto& each) { return each.factor == factors[0]; });
  if (found == target.matrices.end() || factors[0] != factors[1]) return {};
  product.instruction = &*found;
  return product;
}

/// Such a range serves the few elements that need a sum at all.
bool is_all_or_nothing(const RaggedRange& range) {
  return std::ranges::all_of(std::array{range.begin.limit, range.end.limit}, [](const auto& limit) {
    return limit->op == ir::Op::Select && limit->operands[1]->op < ir::Op::Scalar &&
           limit->operands[2]->op < ir::Op::Scalar;
  });
}

}  // namespace

Workload::Workload(const Nest& nest, int number, const Machine& machine)
    : nest(nest),
      number(number),
      kept(kept_indices(stage().statement)),
      reduced(reduced_indices(stage().statement)),
      rounds_by_order(plan::rounds_by_order(stage().statement)),
      target(use_of(nest, stage().statement.target, stage().statement.indices.size())),
      arithmetic(arithmetic_of(stage().statement, machine.costs)) {
  const ir::Statement& statement = stage().statement;
  for (const ir::Index& index : statement.indices) lengths.push_back(index.extent);
  for (const RaggedRange& range : sparse_ranges(statement)) {
    is_ragged = true;
    const bool is_rare = is_all_or_nothing(range);
    owners |= is_rare ? 0 : range.owners;
    // A few ranges may well be long, and groups had better share the whole index.
    constexpr double kFewRanges = 64;
    if (count_points(statement, range.owners) <= kFewRanges && !is_rare) continue;
    has_short_ranges = true;
    lengths[range.index] = is_rare ? 1 : usual_length(statement, range);
  }
  for (Cluster& cluster : clusters_of(nest.tensors, statement)) {
    if (nest.is_in_registers(cluster.access().tensor)) continue;
    Use& use = reads.emplace_back(use_of(nest, cluster.access(), statement.indices.size()));
    if (!is_ragged && !statement.scatters()) use.window = window_reach(nest, cluster);
    if (use.window) use.held_bytes = held_bytes_of(window_type(*cluster.reads[0]));
    use.cluster = std::move(cluster);
  }
  const int words = size_of(statement.body->type) == 8 ? 2 : 1;
  const int position_words = count_points(statement, reduced) < 0x1p31 ? 1 : 2;
  state_words = words + (statement.reducer == Reducer::LogSumExp ? words : 0) +
                (ir::finds_position(statement.reducer) ? position_words : 0);
  product = product_of(*this, machine.target);
  for (int child = number + 1; child < std::ssize(nest.stages); ++child) {
    if (nest.stages[child].parent == number) children.push_back(child);
  }
}

}  // namespace ricci::plan::gpu
