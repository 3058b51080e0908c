#include "ir/interval.hpp"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "ir/integer.hpp"

namespace ricci::ir {
namespace {

Interval hull(Interval a, Interval b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

/// For an operation that is monotonic in each operand while the other is held.
Interval at_corners(Op op, Interval a, Interval b = {0, 0}) {
  const std::int64_t start = evaluate_integer(op, a.low, b.low).value;
  Interval bounds{start, start};
  for (const std::int64_t x : {a.low, a.high}) {
    for (const std::int64_t y : {b.low, b.high}) {
      const IntegerResult corner = evaluate_integer(op, x, y);
      if (corner.wrapped) return {};
      bounds = hull(bounds, {corner.value, corner.value});
    }
  }
  return bounds;
}

Interval of_remainder(Interval a, Interval b) {
  if (a.low >= 0 && a.high < b.low) return a;
  return {b.low < 0 ? b.low + 1 : 0, b.high > 0 ? b.high - 1 : 0};
}

/// All the numbers that have no more bits than those of either, and a sign only if some have.
Interval with_same_bits(Interval a, Interval b) {
  const auto greatest = static_cast<std::uint64_t>(std::max({a.high, b.high, ~a.low, ~b.low}));
  const auto ones = static_cast<std::int64_t>((std::uint64_t{1} << std::bit_width(greatest)) - 1);
  return {std::min(a.low, b.low) < 0 ? ~ones : 0, ones};
}

Interval of_operation(Op op, Interval a, Interval b) {
  switch (op) {
    case Op::Neg:
    case Op::Sign:
    case Op::Relu:
    case Op::StopGradient:
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Min:
    case Op::Max:
      return at_corners(op, a, b);
    case Op::Abs:
      return a.low < 0 && a.high > 0 ? hull(at_corners(op, a), {0, 0}) : at_corners(op, a);
    case Op::FloorDiv:
      return b.low > 0 || b.high < 0 ? at_corners(op, a, b) : Interval{};
    case Op::Mod:
      return of_remainder(a, b);
    case Op::Shl:
    case Op::Shr:
      return Interval{0, 63}.contains(b) ? at_corners(op, a, b) : Interval{};
    case Op::BitAnd:
      if (a.low >= 0) return {0, b.low >= 0 ? std::min(a.high, b.high) : a.high};
      return b.low >= 0 ? Interval{0, b.high} : with_same_bits(a, b);
    case Op::BitOr:
    case Op::BitXor:
      return with_same_bits(a, b);
    default:
      return {};
  }
}

class Bounds {
 public:
  Bounds(std::span<const Interval> indices, Interval reduced)
      : indices_(indices), reduced_(reduced) {}

  Interval of(const Expr& expr) {
    if (expr.type != DType::I64) return expr.type == DType::Bool ? Interval{0, 1} : Interval{};
    if (const auto seen = seen_.find(&expr); seen != seen_.end()) return seen->second;
    const Interval bounds = compute(expr);
    return seen_[&expr] = bounds;
  }

 private:
  Interval compute(const Expr& expr) {
    const auto operand = [&](std::size_t n) { return of(*expr.operands[n]); };
    switch (expr.op) {
      case Op::Constant:
      case Op::Known:
        return {std::get<std::int64_t>(expr.value), std::get<std::int64_t>(expr.value)};
      case Op::Scalar:
        return {};
      case Op::Index:
        return indices_[expr.id];
      case Op::Reduced:
        return reduced_;
      case Op::Read:
        if (expr.operands.empty()) return values_of(expr.dtype);
        return hull(values_of(expr.dtype), operand(0));
      case Op::Cast:
        return values_of(expr.dtype).contains(operand(0)) ? operand(0) : values_of(expr.dtype);
      case Op::Dot:
        return {-std::get<std::int64_t>(expr.value), std::get<std::int64_t>(expr.value)};
      case Op::Select:
        return hull(operand(1), operand(2));
      default:
        return of_operation(expr.op, operand(0),
                            expr.operands.size() > 1 ? operand(1) : Interval{0, 0});
    }
  }

  std::span<const Interval> indices_;
  Interval reduced_;
  std::unordered_map<const Expr*, Interval> seen_;
};

}  // namespace

Interval values_of(DType dtype) {
  if (dtype == DType::Bool) return {0, 1};
  if (size_of(dtype) == 8) return {};
  const std::int64_t count = std::int64_t{1} << (8 * size_of(dtype));
  return is_unsigned(dtype) ? Interval{0, count - 1} : Interval{-count / 2, count / 2 - 1};
}

Interval bounds_of(const Affine& affine, std::span<const Interval> indices) {
  Interval sum{affine.constant, affine.constant};
  for (const auto& [index, coefficient] : affine.terms) {
    const std::int64_t a = exact_multiply(coefficient, indices[index].low);
    const std::int64_t b = exact_multiply(coefficient, indices[index].high);
    sum = {exact_add(sum.low, std::min(a, b)), exact_add(sum.high, std::max(a, b))};
  }
  return sum;
}

Interval bounds_of(const Expr& expr, std::span<const Interval> indices, Interval reduced) {
  return Bounds(indices, reduced).of(expr);
}

}  // namespace ricci::ir
