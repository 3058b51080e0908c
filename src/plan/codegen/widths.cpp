#include "plan/codegen/widths.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "ir/rewrite/walk.hpp"

namespace ricci::plan {
namespace {

using loop::Element;

constexpr std::int64_t kNarrow = std::numeric_limits<std::int32_t>::max();

Element narrowest(double magnitude) { return magnitude <= kNarrow ? Element::I32 : Element::I64; }

double magnitude_of(ir::Interval bounds) {
  return std::max(std::abs(static_cast<double>(bounds.low)),
                  std::abs(static_cast<double>(bounds.high)));
}

}  // namespace

Widths::Widths(const ir::Statement& statement, Element widest) : widest_(widest) {
  std::vector<ir::Interval> indices;
  for (const ir::Index& index : statement.indices) indices.push_back({0, index.extent - 1});
  for (const ir::ExprPtr& node : nodes_of(statement)) {
    if (node->type != DType::I64) continue;
    integers_[node.get()] = bounds_of(*node, indices);
  }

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
  if (node.type == DType::I64)
    return ir::values_of(DType::I32).contains(integers_.at(&node)) ? Element::I32 : Element::I64;
  if (node.type == DType::Bool) return Element::Bool;
  return node.type == DType::F32 ? Element::F32 : widest_;
}

bool Widths::may_be_negative(const ir::Expr& node) const { return integers_.at(&node).low < 0; }

Element Widths::of_operands(const ir::Expr& node) const {
  const auto is_wide = [&](const ir::Expr& part) { return of(part) == Element::I64; };
  const bool shifts_far = (node.op == ir::Op::Shl || node.op == ir::Op::Shr) &&
                          !ir::Interval{0, 31}.contains(integers_.at(node.operands[1].get()));
  const bool wide = shifts_far || node.op == ir::Op::Pow || is_wide(node) ||
                    std::ranges::any_of(node.operands, [&](const auto& x) { return is_wide(*x); });
  return wide ? Element::I64 : Element::I32;
}

}  // namespace ricci::plan
