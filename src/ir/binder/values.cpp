#include "ir/binder/values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/number.hpp"
#include "ir/binder/accesses.hpp"
#include "ir/binder/checks.hpp"
#include "ir/binder/draws.hpp"
#include "ir/binder/names.hpp"
#include "ir/binder/types.hpp"
#include "ir/binder/unsigned.hpp"
#include "ir/complex.hpp"
#include "ir/rewrite/edit.hpp"

namespace ricci::ir::binder {
namespace {

/// Products stay within 4 ulp only so far. Integers are exact, so there it only bounds the code.
constexpr double kLeastFloatPower = -2;
constexpr double kGreatestFloatPower = 4;
constexpr double kGreatestIntegerPower = 64;

ExprPtr repeated_product(const ExprPtr& base, int count, OnOverflow overflow) {
  if (count == 1) return base;
  const ExprPtr root = repeated_product(base, count / 2, overflow);
  const ExprPtr square = fold(Op::Mul, {root, root}, overflow);
  return count % 2 == 0 ? square : fold(Op::Mul, {square, base}, overflow);
}

/// A power differs from a square root at -0 and -inf.
ExprPtr power_of_a_half(const ExprPtr& base) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  return apply(Op::Select,
               {apply(Op::Equal, {base, constant(-kInfinity, base->type)}),
                constant(kInfinity, base->type), apply(Op::Abs, {apply(Op::Sqrt, {base})})});
}

std::optional<double> fixed_exponent(const Expr& exponent) {
  if (exponent.op == Op::Complex)
    return is_constant(exponent.operands[1], 0) ? fixed_exponent(*exponent.operands[0])
                                                : std::nullopt;
  const bool converts = exponent.op == Op::Cast && exponent.dtype == exponent.type;
  const Expr& source = converts ? *exponent.operands[0] : exponent;
  if (source.op != Op::Constant && source.op != Op::Known) return std::nullopt;
  return std::get<double>(cast_number(source.value, DType::F64));
}

ExprPtr power(const ExprPtr& base, const ExprPtr& exponent, OnOverflow overflow) {
  const bool real = is_float(base->type);
  const std::optional<double> fixed = fixed_exponent(*exponent);
  if (fixed == 0.5) return real ? power_of_a_half(base) : apply(Op::Sqrt, {base});
  const auto least_if_not_real = is_complex(base->type) ? -kGreatestIntegerPower : 0;
  if (!fixed || integer_in(*base) || *fixed != std::trunc(*fixed) ||
      *fixed < (real ? kLeastFloatPower : least_if_not_real) ||
      *fixed > (real ? kGreatestFloatPower : kGreatestIntegerPower)) {
    return fold(Op::Pow, {base, exponent}, overflow);
  }
  const int count = static_cast<int>(*fixed);
  const ExprPtr one = constant(std::int64_t{1}, base->type);
  if (count == 0) return one;
  return repeated_product(count > 0 ? base : fold(Op::Div, {one, base}), std::abs(count), overflow);
}

/// The operation that does on bools what `op` does on 0 and 1.
Op on_bools(Op op) {
  if (op == Op::Min || op == Op::BitAnd) return Op::And;
  return op == Op::BitXor ? Op::NotEqual : Op::Or;
}

ExprPtr extremum(Op op, const std::vector<ExprPtr>& operands) {
  ExprPtr result = operands.front();
  for (std::size_t n = 1; n < operands.size(); ++n) {
    result = fold(result->type == DType::Bool ? on_bools(op) : op, {result, operands[n]});
  }
  return result;
}

ExprPtr comparison(const Function& function, std::vector<ExprPtr> operands) {
  if (function.name.starts_with('>')) std::swap(operands[0], operands[1]);
  for (ExprPtr& operand : operands) {
    if (operand->type == DType::Bool) operand = fold_cast(operand, DType::I64);
  }
  return fold(function.op, std::move(operands));
}

ExprPtr part_of(const Function& function, const ExprPtr& z, OnOverflow overflow) {
  if (function.name == "abs") return fold(Op::Abs, {z}, overflow);
  ExprPtr x = real_part(z);
  ExprPtr y = imag_part(z);
  if (function.name == "angle") return apply(Op::Atan2, {y, x});
  if (function.name != "abs2") return function.op == Op::Real ? x : y;
  const ExprPtr square = repeated_product(x, 2, overflow);
  return is_complex(z->type) ? apply(Op::Add, {square, repeated_product(y, 2, overflow)}) : square;
}

/// Applies `function` to operands that already have their common type.
ExprPtr combine(const Function& function, std::vector<ExprPtr> operands, OnOverflow overflow) {
  const DType type = operands.back()->type;
  switch (function.family) {
    case Family::Arithmetic:
      if (function.name == "+" && function.arity == 1) return operands[0];
      break;
    case Family::Part:
      return part_of(function, operands[0], overflow);
    case Family::Real:
      if (function.name == "times") return apply(Op::Mul, std::move(operands), true);
      break;
    case Family::Rounding:
    case Family::Keep:
      if (function.name == "conj") return conjugate(operands[0]);
      if (!is_inexact(type)) return operands[0];
      break;
    case Family::Power:
      return power(operands[0], operands[1], overflow);
    case Family::Extremum:
      if (function.name != "clip") return extremum(function.op, operands);
      return extremum(Op::Min, {extremum(Op::Max, {operands[0], operands[1]}), operands[2]});
    case Family::Bitwise:
      if (type == DType::Bool) return fold(on_bools(function.op), std::move(operands));
      break;
    case Family::Comparison:
      return comparison(function, std::move(operands));
    case Family::Test:
      if (!is_inexact(type)) return constant(function.op == Op::IsFinite, DType::Bool);
      break;
    case Family::Cast:
      return fold_cast(operands[0], function.dtype);
    default:
      break;
  }
  return fold(function.op, std::move(operands), overflow);
}

/// For integers of which some are u64. Null where the signed operation gives the same.
ExprPtr combine_unsigned(const Function& function, const std::vector<Integer>& operands) {
  const Integer& a = operands.front();
  const Integer& b = operands.back();
  switch (function.family) {
    case Family::Comparison: {
      const bool is_turned = function.name == ">" || function.name == "<=";
      const ExprPtr test = function.op <= Op::NotEqual ? is_equal(a, b)
                           : is_turned                 ? is_less(b, a)
                                                       : is_less(a, b);
      return function.op == Op::Equal || function.op == Op::Less ? test : fold(Op::Not, {test});
    }
    case Family::Extremum: {
      Integer best = a;
      for (std::size_t n = 1; n < operands.size(); ++n) {
        const Integer& next = operands[n];
        const bool is_min = function.op == Op::Min || (function.name == "clip" && n == 2);
        if (!best.is_unsigned && !next.is_unsigned) {
          best.bits = fold(is_min ? Op::Min : Op::Max, {best.bits, next.bits});
          continue;
        }
        const ExprPtr loses = is_min ? is_less(next, best) : is_less(best, next);
        best = {fold(Op::Select, {loses, next.bits, best.bits}), true};
      }
      return best.bits;
    }
    case Family::Cast:
      return fold_cast(from_unsigned(a.bits, compute_type(function.dtype)), function.dtype);
    default:
      return apply_unsigned(function.op, a.bits, b.bits);
  }
}

/// `weak_float` is the type of the result, should that be a weak float.
ExprPtr lower_call(Context& context, const Node& node, DType weak_float, OnOverflow overflow) {
  const Function& function = function_of(context.scope, node);
  if (function.family == Family::Size) {
    return known(axis_named_by(context, node).extent, DType::I64);
  }
  if (is_draw(node)) return lower_draw(context, node, lower(context, node.operands[0], DType::I64));
  const Type common = operand_type(context, node, function);
  const Type result = type_of(context, node);
  DType type = compute_type(common.dtype);
  if (common.weak && is_inexact(type) && is_inexact(result.dtype)) {
    const DType part = result.weak ? weak_float : real_type(compute_type(result.dtype));
    type = is_complex(type) ? complex_type(part) : part;
  }
  const auto is_u64 = [&](const Node& each) { return type_of(context, each).dtype == DType::U64; };
  const auto is_exact = [&](const Node& each) { return !is_inexact(type_of(context, each).dtype); };
  // Integers are compared exactly, though u64 and i64 meet in f64.
  const bool compares_u64 = function.family == Family::Comparison &&
                            std::ranges::all_of(node.operands, is_exact) &&
                            std::ranges::any_of(node.operands, is_u64);
  if (compares_u64) type = DType::I64;
  std::vector<ExprPtr> operands;
  for (const Node& operand : node.operands) {
    const bool condition = function.family == Family::Choice && operands.empty();
    operands.push_back(lower(context, operand, condition ? DType::Bool : type, overflow));
  }
  if (compares_u64 || common.dtype == DType::U64) {
    std::vector<Integer> integers;
    for (std::size_t n = 0; n < operands.size(); ++n)
      integers.push_back({operands[n], is_u64(node.operands[n])});
    if (ExprPtr value = combine_unsigned(function, integers)) return value;
  }
  return combine(function, std::move(operands), overflow);
}

ExprPtr lower_leaf(Context& context, const Node& node, DType weak_float) {
  if (node.kind == Kind::Blank) return context.blank;
  if (node.kind == Kind::Literal) {
    return constant(node.value,
                    std::holds_alternative<double>(node.value) ? weak_float : DType::I64);
  }
  const Meaning& meaning = context.meanings.at(&node);
  if (meaning.index >= 0) {
    return shifted(index(meaning.index), context.indices[meaning.index].range->first);
  }
  if (meaning.tensor >= 0) {
    return read({meaning.tensor, {}}, context.scope.tensors()[meaning.tensor].dtype);
  }
  if (is_complex(meaning.number->type))
    return apply(Op::Complex, {constant(0.0, weak_float), constant(1.0, weak_float)});
  return is_float(meaning.number->type) ? fold_cast(meaning.number, weak_float) : meaning.number;
}

}  // namespace

ExprPtr lower(Context& context, const Node& node, DType type, OnOverflow overflow) {
  if (is_inexact(type) && type_of(context, node).dtype == DType::U64)
    return from_unsigned(lower(context, node, DType::I64, overflow), type);
  const DType weak_float = is_inexact(type) ? real_type(type) : context.scope.default_float();
  if (node.kind == Kind::Read) return fold_cast(lower_read(context, node), type);
  if (node.kind == Kind::Call || node.kind == Kind::Operator) {
    return fold_cast(lower_call(context, node, weak_float, overflow), type);
  }
  return fold_cast(lower_leaf(context, node, weak_float), type);
}

std::optional<std::int64_t> known_integer(Context& context, const Node& node) {
  return integer_in(*lower(context, node, DType::I64, OnOverflow::Throw));
}

void require_integer(Context& context, const Node& node, std::string_view what) {
  if (!is_inexact(type_of(context, node).dtype)) return;
  context.scope.refuse(
      {fmt::format("{} must be an integer, but {} is a float", what, context.text_of(node)),
       {node.place},
       {"pass an integer, divide with //, or cast with i64(...)"}});
}

std::int64_t integer_value(Context& context, const Node& node, std::string_view what) {
  require_integer(context, node, what);
  const ExprPtr value = lower(context, node, DType::I64, OnOverflow::Throw);
  const std::optional<std::int64_t> fixed = integer_in(*value);
  return fixed ? *fixed : measure_greatest(context, node, value);
}

}  // namespace ricci::ir::binder
