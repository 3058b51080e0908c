#include "diff/slopes.hpp"

#include <numbers>

#include "core/check.hpp"
#include "diff/algebra.hpp"
#include "ir/complex.hpp"

namespace ricci::diff {
namespace {

using std::numbers::inv_sqrtpi;
using std::numbers::ln10;
using std::numbers::ln2;
using std::numbers::sqrt2;

ExprPtr gelu_slope(const ExprPtr& x) {
  const ExprPtr density = (inv_sqrtpi / sqrt2) * call(Op::Exp, -0.5 * (x * x));
  // In F32 the error of `gelu` itself is absolute, and `erf` takes fewer instructions.
  const ExprPtr twice =
      x->type == DType::F32 ? call(Op::Erf, (1 / sqrt2) * x) + 1 : call(Op::Erfc, (-1 / sqrt2) * x);
  return 0.5 * twice + x * density;
}

/// For a large `x` the two terms of the exact slope cancel, and a series takes over.
ExprPtr erfcx_slope(const ExprPtr& x, const ExprPtr& y) {
  const ExprPtr t = 1 / (x * x);
  const ExprPtr series = -inv_sqrtpi * t * (1 - t * (1.5 - t * (3.75 - 13.125 * t)));
  return where(less(like(x, x->type == DType::F32 ? 12 : 100), x), series,
               2 * (x * y - inv_sqrtpi));
}

/// Of `y = op(x)`. A rule is in terms of `y` wherever that is as accurate, since `y` is often kept.
ExprPtr slope(Op op, const ExprPtr& x, const ExprPtr& y) {
  // clang-format off
  switch (op) {
    case Op::Abs: return call(Op::Sign, x);
    case Op::Sqrt: return 0.5 / y;
    case Op::Rsqrt: return -0.5 * (y * y * y);
    case Op::Cbrt: return (1.0 / 3) / (y * y);
    case Op::Exp: return y;
    case Op::Exp2: return ln2 * y;
    case Op::Expm1: return call(Op::Exp, x);
    case Op::Log2: return (1 / ln2) / x;
    case Op::Log10: return (1 / ln10) / x;
    case Op::Sin: return call(Op::Cos, x);
    case Op::Cos: return -1 * call(Op::Sin, x);
    case Op::Tan: return y * y + 1;
    case Op::Asin: return call(Op::Rsqrt, (1 - x) * (x + 1));
    case Op::Acos: return -1 * call(Op::Rsqrt, (1 - x) * (x + 1));
    case Op::Atan: return 1 / (x * x + 1);
    case Op::Sinh: return call(Op::Cosh, x);
    case Op::Cosh: return call(Op::Sinh, x);
    case Op::Tanh: return 1 - y * y;
    case Op::Asinh: return 1 / call(Op::Hypot, x, like(x, 1));
    case Op::Acosh: return call(Op::Rsqrt, x - 1) * call(Op::Rsqrt, x + 1);
    case Op::Atanh: return 1 / ((1 - x) * (x + 1));
    case Op::Erf: return (2 * inv_sqrtpi) * call(Op::Exp, -1 * (x * x));
    case Op::Erfc: return (-2 * inv_sqrtpi) * call(Op::Exp, -1 * (x * x));
    case Op::Erfcx: return erfcx_slope(x, y);
    case Op::Erfinv: return (0.5 / inv_sqrtpi) * call(Op::Exp, y * y);
    case Op::Sigmoid: return y * (1 - y);
    case Op::Softplus: return call(Op::Sigmoid, x);
    case Op::Gelu: return gelu_slope(x);
    case Op::Silu: return call(Op::Sigmoid, x) * (x * (1 - call(Op::Sigmoid, x)) + 1);
    default: broken("an operation has no derivative");
  }
  // clang-format on
}

Adjoint through_power(const ExprPtr& base, const ExprPtr& exponent, int operand, const ExprPtr& y,
                      const ExprPtr& g) {
  if (operand == 1) {
    // Near 0^b, with b >= 0, the slope is taken to be 0.
    const ExprPtr is_regular = call(Op::Or, differs(base, 0), less(exponent, like(exponent, 0)));
    return {times(g, y * call(Op::Log, base)), is_regular};
  }
  if (exponent->op != Op::Constant) {
    return {times(g, exponent * call(Op::Pow, base, exponent - 1)), differs(exponent, 0)};
  }
  const double power = std::get<double>(exponent->value);
  if (power == 0) return {like(g, 0), ir::constant(false, DType::Bool)};
  return {times(g * exponent, call(Op::Pow, base, like(base, power - 1)))};
}

Adjoint through_two(Op op, int operand, const ExprPtr& own, const ExprPtr& other, const ExprPtr& y,
                    const ExprPtr& g) {
  const bool is_first = operand == 0;
  switch (op) {
    case Op::Add:
      return {g};
    case Op::Sub:
      return {is_first ? g : -1 * g};
    case Op::Mul:
      return {times(g, other)};
    case Op::Div:
      // As factors, so that a divisor which lacks the reduced indices can leave the sum.
      return {is_first ? over(g, other) : times(times(g, y), -1 / own)};
    case Op::Mod:
      return {is_first ? g : times(-1 * g, call(Op::FloorDiv, other, own))};
    case Op::Min:
    case Op::Max:
      return {where(equal(own, other), 0.5 * g, g),
              call(Op::Not, op == Op::Max ? less(own, other) : less(other, own))};
    case Op::Hypot:
      return {times(g, own / y), differs(y, 0)};
    case Op::CopySign:
      if (!is_first) return {like(g, 0), ir::constant(false, DType::Bool)};
      return {times(g, call(Op::Sign, own) * call(Op::CopySign, like(g, 1), other))};
    case Op::Atan2: {
      const ExprPtr radius = call(Op::Hypot, is_first ? own : other, is_first ? other : own);
      return {times((is_first ? 1 : -1) * g, other / radius / radius), differs(radius, 0)};
    }
    default:
      return through_power(is_first ? own : other, is_first ? other : own, operand, y, g);
  }
}

}  // namespace

bool has_slope(Op op) {
  return op != Op::Sign && op != Op::FloorDiv && op != Op::StopGradient &&
         (op < Op::Floor || op > Op::Trunc);
}

Adjoint pull_back(const ir::Expr& node, int operand, const ExprPtr& result,
                  const ExprPtr& upstream) {
  const std::vector<ExprPtr>& operands = node.operands;
  const ExprPtr& x = operands[operand];
  switch (node.op) {
    case Op::Cast:
      return {ir::cast(upstream, x->type)};
    case Op::Complex:
      return {operand == 0 ? ir::real_part(upstream) : ir::imag_part(upstream)};
    case Op::Real:
      return {call(Op::Complex, upstream, like(upstream, 0))};
    case Op::Imag:
    case Op::Dot:
      return {call(Op::Complex, like(upstream, 0), upstream)};
    case Op::Select:
      return {upstream, operand == 1 ? operands[0] : call(Op::Not, operands[0])};
    case Op::Fma:
      return {operand == 2 ? upstream : times(upstream, operands[1 - operand])};
    case Op::Neg:
      return {-1 * upstream};
    case Op::Relu:
      return {upstream, less(like(x, 0), result)};
    case Op::Log:
      return {over(upstream, x)};
    case Op::Log1p:
      return {over(upstream, x + 1)};
    default:
      if (operands.size() == 1) return {times(upstream, slope(node.op, x, result))};
      return through_two(node.op, operand, x, operands[1 - operand], result, upstream);
  }
}

}  // namespace ricci::diff
