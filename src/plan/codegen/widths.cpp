#include "plan/codegen/widths.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>
#include <vector>

#include "ir/rewrite/walk.hpp"

namespace ricci::plan {
namespace {

using loop::Element;

constexpr std::int64_t kNarrow = std::numeric_limits<std::int32_t>::max();
constexpr ir::Interval kShortShifts = {0, 31};

Element narrowest(double magnitude) { return magnitude <= kNarrow ? Element::I32 : Element::I64; }

double magnitude_of(ir::Interval bounds) {
  return std::max(std::abs(static_cast<double>(bounds.low)),
                  std::abs(static_cast<double>(bounds.high)));
}

}  // namespace

/// Whether the low 32 bits of the result follow from those of the integer operands.
bool Widths::wraps(const ir::Expr& node) const {
  using enum ir::Op;
  const auto lies_in = [&](int operand, ir::Interval range) {
    return range.contains(integers_.at(node.operands[operand].get()));
  };
  if (node.op == Cast) return size_of(node.dtype) <= 4;
  if (node.op == Shl) return lies_in(1, kShortShifts);
  if (node.op == Shr) return lies_in(1, kShortShifts) && lies_in(0, ir::values_of(DType::U32));
  return node.op == Add || node.op == Sub || node.op == Mul || node.op == Neg ||
         node.op == BitAnd || node.op == BitOr || node.op == BitXor || node.op == Select;
}

void Widths::find_wrapping(const ir::Statement& statement, std::span<const ir::ExprPtr> nodes) {
  std::unordered_set<const ir::Expr*> needed_whole = {statement.body.get(),
                                                      statement.finaliser.get()};
  for (const ir::Subscript& subscript : statement.target.subscripts)
    needed_whole.insert(subscript.general.get());
  for (const ir::ExprPtr& node : std::views::reverse(nodes)) {
    if (node->type == DType::I64 && wraps(*node)) {
      if (!needed_whole.contains(node.get()) || of(*node) == Element::I32)
        wrapping_.insert(node.get());
      if (node->op == ir::Op::Cast || wrapping_.contains(node.get())) continue;
    }
    for (const ir::ExprPtr& child : children_of(*node)) needed_whole.insert(child.get());
  }
}

Widths::Widths(const ir::Statement& statement, Element widest) : widest_(widest) {
  std::vector<ir::Interval> indices;
  for (const ir::Index& index : statement.indices) indices.push_back({0, index.extent - 1});
  const std::vector<ir::ExprPtr> nodes = nodes_of(statement);
  for (const ir::ExprPtr& node : nodes) {
    if (node->type != DType::I64) continue;
    integers_[node.get()] = bounds_of(*node, indices);
  }
  find_wrapping(statement, nodes);

  const double terms = count_points(statement, reduced_indices(statement));
  position_ = narrowest(terms);
  accumulator_ = of(*statement.body);
  if (accumulator_ != Element::I32) return;
  const double greatest = magnitude_of(bounds_of(*statement.body, indices));
  if (statement.reducer == ir::Reducer::Sum) {
    accumulator_ = narrowest(greatest * terms);
  } else if (statement.reducer == ir::Reducer::Product || statement.filter) {
    accumulator_ = Element::I64;
  }
}

Element Widths::of(const ir::Expr& node) const {
  if (wrapping_.contains(&node)) return Element::I32;
  if (node.type == DType::I64)
    return ir::values_of(DType::I32).contains(integers_.at(&node)) ? Element::I32 : Element::I64;
  if (node.type == DType::Bool) return Element::Bool;
  return node.type == DType::F32 ? Element::F32 : widest_;
}

bool Widths::may_be_negative(const ir::Expr& node) const { return integers_.at(&node).low < 0; }

Element Widths::of_operands(const ir::Expr& node) const {
  if (wrapping_.contains(&node)) return Element::I32;
  const auto is_wide = [&](const ir::Expr& part) { return of(part) == Element::I64; };
  const bool shifts_far = (node.op == ir::Op::Shl || node.op == ir::Op::Shr) &&
                          !kShortShifts.contains(integers_.at(node.operands[1].get()));
  const bool wide = shifts_far || node.op == ir::Op::Pow || is_wide(node) ||
                    std::ranges::any_of(node.operands, [&](const auto& x) { return is_wide(*x); });
  return wide ? Element::I64 : Element::I32;
}

}  // namespace ricci::plan
