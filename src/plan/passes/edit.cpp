#include "plan/passes/edit.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>
#include <utility>

#include "core/check.hpp"
#include "ir/rewrite/rewrite.hpp"
#include "plan/scalar/operations.hpp"

namespace ricci::plan {
namespace {

using ir::Op;
using ir::Reducer;

/// The least distance in memory between neighbours along each index, among the reads of `body`.
std::vector<double> closest_strides(const std::vector<ir::TensorInfo>& tensors,
                                    const ir::ExprPtr& body, std::size_t indices) {
  std::vector<double> strides(indices, std::numeric_limits<double>::infinity());
  for (const ir::ExprPtr& node : ir::nodes_of({body})) {
    for (std::size_t axis = 0; axis < node->access.subscripts.size(); ++axis) {
      const auto stride = static_cast<double>(tensors[node->access.tensor].layout.strides[axis]);
      for (const ir::Affine::Term& term : node->access.subscripts[axis].affine.terms) {
        if (stride != 0) strides[term.index] = std::min(strides[term.index], std::abs(stride));
      }
    }
  }
  return strides;
}

bool makes_whole_target(const ir::Statement& statement, const ir::TensorInfo& target) {
  if (statement.scatters || statement.check) return false;
  ir::IndexSet seen = 0;
  for (int axis = 0; axis < target.layout.rank(); ++axis) {
    const ir::Affine& affine = statement.target.subscripts[axis].affine;
    if (affine.terms.empty() && target.layout.shape[axis] == 1) continue;
    if (affine.terms.empty()) return false;
    const int index = affine.terms[0].index;
    if (affine != ir::Affine::of(index) || ir::contains(seen, index)) return false;
    if (statement.indices[index].extent != target.layout.shape[axis]) return false;
    seen |= ir::only(index);
  }
  return true;
}

}  // namespace

int add_tensor(std::vector<ir::TensorInfo>& tensors, std::string name, DType dtype, Dims shape) {
  const int number = static_cast<int>(tensors.size());
  tensors.push_back({std::move(name), dtype, dense_layout(std::move(shape)), number});
  return number;
}

ir::Statement with_indices(ir::Statement statement, ir::IndexSet used) {
  ir::Substitution renumbering(statement.indices.size());
  std::vector<ir::Index> indices;
  for (const int index : ir::members(used)) {
    renumbering[index] = ir::Affine::of(static_cast<int>(indices.size()));
    indices.push_back(statement.indices[index]);
  }
  if (indices.size() == statement.indices.size()) return statement;
  statement.indices = std::move(indices);
  return substitute(std::move(statement), renumbering);
}

Part extract_part(std::vector<ir::TensorInfo>& tensors, const ir::Statement& whole,
                  const PartRequest& request) {
  std::vector<int> axes = ir::members(request.kept);
  const std::vector<double> strides = closest_strides(tensors, request.body, whole.indices.size());
  std::ranges::stable_sort(axes, [&](int a, int b) { return strides[a] > strides[b]; });

  ir::Statement part;
  Dims shape;
  for (const int index : axes) {
    shape.push_back(whole.indices[index].extent);
    part.target.subscripts.push_back({ir::Affine::of(index)});
  }
  part.target.tensor = add_tensor(tensors, request.name, request.body->type, std::move(shape));
  part.indices = whole.indices;
  part.reducer = request.reducer;
  part.body = request.body;
  ir::ExprPtr value = ir::read(part.target, request.body->type);
  return {with_indices(std::move(part), request.kept | request.reduced), std::move(value)};
}

ir::ExprPtr identity_of(Reducer reducer, DType type) {
  using Integer = std::numeric_limits<std::int64_t>;
  using Real = std::numeric_limits<double>;
  switch (reducer) {
    case Reducer::Product:
    case Reducer::All:
      return ir::constant(true, type);
    case Reducer::Max:
    case Reducer::LogSumExp:
      return ir::constant(is_float(type) ? Number(-Real::infinity()) : Integer::min(), type);
    case Reducer::Min:
      return ir::constant(is_float(type) ? Number(Real::infinity()) : Integer::max(), type);
    case Reducer::Mean:
      return ir::constant(Real::quiet_NaN(), type);
    default:
      return ir::constant(false, ir::finds_position(reducer) ? DType::I64 : type);
  }
}

ir::ExprPtr combine(Reducer reducer, ir::ExprPtr a, ir::ExprPtr b) {
  if (reducer == Reducer::Sum && b->op == Op::Mul && is_float(b->type)) {
    return ir::apply(Op::Fma, {b->operands[0], b->operands[1], std::move(a)});
  }
  ensure(reducer <= Reducer::Any, "only a plain reducer is one operation");
  constexpr std::array kOperations = {Op::Add, Op::Mul, Op::Max, Op::Min, Op::And, Op::Or};
  return ir::apply(kOperations[static_cast<int>(reducer)], {std::move(a), std::move(b)});
}

ir::ExprPtr element_at(const std::vector<ir::TensorInfo>& tensors, const ir::Access& access) {
  const DType dtype = tensors[access.tensor].dtype;
  const bool pads = std::ranges::any_of(
      access.subscripts, [](const auto& subscript) { return subscript.edge == ir::Edge::Pad; });
  return ir::read(access, dtype, pads ? ir::constant(false, ir::compute_type(dtype)) : nullptr);
}

ir::IndexSet looped_indices(const ir::Statement& statement) {
  ir::IndexSet looped = 0;
  for (int index = 0; index < std::ssize(statement.indices); ++index) {
    if (statement.indices[index].extent > 1) looped |= ir::only(index);
  }
  return looped;
}

bool reduces(const ir::Statement& statement) {
  return !statement.scatters && reduced_indices(statement) != 0;
}

int node_cost(const ir::Expr& node) {
  if (node.op == Op::Cast || node.op == Op::Index) return 1;
  if (node.op < Op::Select) return 0;
  return operation_cost(node.op, node.operands.back()->type);
}

int total_cost(const ir::ExprPtr& expr) {
  int cost = 0;
  for (const ir::ExprPtr& node : ir::nodes_of({expr})) cost += node_cost(*node);
  return cost;
}

std::vector<bool> find_intermediates(const ir::Program& program) {
  std::vector<bool> found(program.tensors.size());
  std::vector<int> writers(program.tensors.size());
  for (const ir::Statement& statement : program.statements) {
    const int number = statement.target.tensor;
    const ir::TensorInfo& target = program.tensors[number];
    found[number] =
        ++writers[number] == 1 && target.argument < 0 && makes_whole_target(statement, target);
  }
  for (const int result : program.results) found[result] = false;
  return found;
}

bool overwrites(const std::vector<ir::TensorInfo>& tensors, const ir::Statement& writer,
                const std::vector<ir::ExprPtr>& reads) {
  return std::ranges::any_of(reads, [&](const ir::ExprPtr& read) {
    return may_alias(tensors[writer.target.tensor], tensors[read->access.tensor]);
  });
}

}  // namespace ricci::plan
