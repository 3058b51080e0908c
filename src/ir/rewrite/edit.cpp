#include "ir/rewrite/edit.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "ir/rewrite/rewrite.hpp"

namespace ricci::ir {

int add_tensor(std::vector<TensorInfo>& tensors, std::string name, DType dtype, Dims shape) {
  const int number = static_cast<int>(tensors.size());
  tensors.push_back({std::move(name), dtype, dense_layout(std::move(shape)), number});
  return number;
}

Statement with_indices(Statement statement, IndexSet used) {
  Substitution renumbering(statement.indices.size());
  std::vector<Index> indices;
  for (const int index : members(used)) {
    renumbering[index] = Affine::of(static_cast<int>(indices.size()));
    indices.push_back(statement.indices[index]);
  }
  if (indices.size() == statement.indices.size()) return statement;
  statement.indices = std::move(indices);
  return substitute(std::move(statement), renumbering);
}

ExprPtr identity_of(Reducer reducer, DType type) {
  using Integer = std::numeric_limits<std::int64_t>;
  using Real = std::numeric_limits<double>;
  switch (reducer) {
    case Reducer::Product:
    case Reducer::All:
      return constant(true, type);
    case Reducer::Max:
    case Reducer::LogSumExp:
      return constant(is_float(type) ? Number(-Real::infinity()) : Integer::min(), type);
    case Reducer::Min:
      return constant(is_float(type) ? Number(Real::infinity()) : Integer::max(), type);
    case Reducer::Mean:
      return constant(Real::quiet_NaN(), type);
    default:
      return constant(false, finds_position(reducer) ? DType::I64 : type);
  }
}

ExprPtr element_at(const std::vector<TensorInfo>& tensors, const Access& access) {
  const DType dtype = tensors[access.tensor].dtype;
  const bool pads = std::ranges::any_of(
      access.subscripts, [](const auto& subscript) { return subscript.edge == Edge::Pad; });
  return ir::read(access, dtype, pads ? constant(false, compute_type(dtype)) : nullptr);
}

IndexSet looped_indices(const Statement& statement) {
  IndexSet looped = 0;
  for (int index = 0; index < std::ssize(statement.indices); ++index) {
    if (statement.indices[index].extent > 1) looped |= only(index);
  }
  return looped;
}

bool reduces(const Statement& statement) {
  return !statement.scatters() && reduced_indices(statement) != 0;
}

bool makes_whole_target(const Statement& statement, const TensorInfo& target) {
  if (statement.scatters() || statement.check()) return false;
  IndexSet seen = 0;
  for (int axis = 0; axis < target.layout.rank(); ++axis) {
    const auto& [affine, general, edge] = statement.target.subscripts[axis];
    if (general || edge != Edge::None) return false;
    if (affine.terms.empty() && target.layout.shape[axis] == 1) continue;
    if (affine.terms.empty()) return false;
    const int index = affine.terms[0].index;
    if (affine != Affine::of(index) || contains(seen, index)) return false;
    if (statement.indices[index].extent != target.layout.shape[axis]) return false;
    seen |= only(index);
  }
  return true;
}

Statement over_whole(const std::vector<TensorInfo>& tensors, int tensor) {
  Statement statement;
  statement.target.tensor = tensor;
  for (const std::int64_t size : tensors[tensor].layout.shape) {
    const int axis = static_cast<int>(statement.indices.size());
    statement.indices.push_back({"u" + std::to_string(axis), size});
    statement.target.subscripts.push_back({Affine::of(axis)});
  }
  return statement;
}

Interval bounds_in(const Statement& statement, const Affine& affine) {
  std::vector<Interval> ranges;
  for (const Index& index : statement.indices) {
    ranges.push_back({0, std::max<std::int64_t>(index.extent - 1, 0)});
  }
  return bounds_of(affine, ranges);
}

bool stays_inside(const Statement& statement, const Affine& affine, std::int64_t size) {
  return Interval{0, size - 1}.contains(bounds_in(statement, affine));
}

Statement pad_reads(const std::vector<TensorInfo>& tensors, const Statement& statement) {
  return rewrite(statement, [&](const ExprPtr&, const ExprPtr& node) {
    if (node->op != Op::Read) return node;
    Expr read = *node;
    const Dims& shape = tensors[read.access.tensor].layout.shape;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      auto& [affine, general, edge] = read.access.subscripts[axis];
      if (edge != Edge::None || (!general && stays_inside(statement, affine, shape[axis])))
        continue;
      edge = Edge::Pad;
      if (read.operands.empty()) read.operands.push_back(constant(false, read.type));
    }
    return std::make_shared<const Expr>(std::move(read));
  });
}

ExprPtr position_of(const Subscript& subscript) {
  if (subscript.general && subscript.affine == Affine{}) return subscript.general;
  const ExprPtr affine = substitute(index(0), {subscript.affine});
  return subscript.general ? apply(Op::Add, {subscript.general, affine}) : affine;
}

ExprPtr position_on(const Subscript& subscript, std::int64_t size) {
  const auto integer = [](std::int64_t value) { return known(value, DType::I64); };
  ExprPtr position = position_of(subscript);
  if (subscript.edge == Edge::Clamp) {
    return apply(Op::Max,
                 {apply(Op::Min, {position, integer(size - 1)}), constant(false, DType::I64)});
  }
  if (subscript.edge == Edge::Mod) return apply(Op::Mod, {position, integer(size)});
  if (subscript.edge != Edge::Reflect) return position;
  const ExprPtr period = integer(std::max<std::int64_t>(2 * size - 2, 1));
  const ExprPtr phase = apply(Op::Mod, {position, period});
  return apply(Op::Min, {phase, apply(Op::Sub, {period, phase})});
}

ExprPtr is_inside(const Statement& statement, const Subscript& subscript, std::int64_t size) {
  const Interval bounds = subscript.general ? Interval{} : bounds_in(statement, subscript.affine);
  const ExprPtr position = position_of(subscript);
  return both(
      bounds.low < 0 ? apply(Op::LessEqual, {constant(false, DType::I64), position}) : nullptr,
      bounds.high >= size ? apply(Op::Less, {position, known(size, DType::I64)}) : nullptr);
}

ExprPtr is_inside(const std::vector<TensorInfo>& tensors, const Statement& statement,
                  const Access& access) {
  ExprPtr inside;
  const Dims& shape = tensors[access.tensor].layout.shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (access.subscripts[axis].edge != Edge::Pad) continue;
    inside = both(inside, is_inside(statement, access.subscripts[axis], shape[axis]));
  }
  return inside;
}

ExprPtr both(const ExprPtr& a, const ExprPtr& b) {
  if (!a || !b || a == b) return a ? a : b;
  return apply(Op::And, {a, b});
}

bool is_constant(const ExprPtr& expr, double value) {
  const auto matches = [&](auto own) { return static_cast<double>(own) == value; };
  if (expr->op == Op::Complex)
    return is_constant(expr->operands[0], value) && is_constant(expr->operands[1], 0);
  return expr->op == Op::Constant && std::visit(matches, expr->value);
}

}  // namespace ricci::ir
