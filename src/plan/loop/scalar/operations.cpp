#include "plan/loop/scalar/operations.hpp"

#include <algorithm>
#include <array>

#include "core/check.hpp"
#include "plan/loop/scalar/arithmetic.hpp"
#include "plan/loop/scalar/floats.hpp"
#include "plan/loop/scalar/functions.hpp"

namespace ricci::plan {
namespace scalar {
namespace {

using ir::Op;
using Operands = std::span<const Value>;

template <loop::Op kInstruction>
Value instruction(Operands x) {
  std::array<Value, 3> all = {};
  std::ranges::copy(x, all.begin());
  return x[0].builder->apply(kInstruction, all[0], all[1], all[2]);
}

template <Value (*kFunction)(Value)>
Value unary(Operands x) {
  return kFunction(x[0]);
}

template <Value (*kFunction)(Value, Value)>
Value binary(Operands x) {
  return kFunction(x[0], x[1]);
}

Value same(Value x) { return x; }
Value is_infinite(Value x) { return equal(abs(x), kInfinity); }
Value is_finite(Value x) { return abs(x) < kInfinity; }
Value relu(Value x) { return maximum(x, like(x, 0)); }
Value power(Value x, Value y) { return is_float(x.element()) ? pow(x, y) : integer_power(x, y); }
Value multiply_add(Operands x) { return mul_add(x[0], x[1], x[2]); }

struct Operation {
  Op op;
  Value (*emit)(Operands);
  /// Instructions in F32, with a division or a square root counted as 8.
  int cost = 1;
};

constexpr auto kOperations = std::to_array<Operation>({
    {Op::Select, instruction<loop::Op::Select>},
    {Op::Not, instruction<loop::Op::Not>},
    {Op::And, instruction<loop::Op::And>},
    {Op::Or, instruction<loop::Op::Or>},
    {Op::Equal, instruction<loop::Op::Equal>},
    {Op::NotEqual, instruction<loop::Op::NotEqual>},
    {Op::Less, instruction<loop::Op::Less>},
    {Op::LessEqual, instruction<loop::Op::LessEqual>},
    {Op::IsNan, unary<loop::is_nan>},
    {Op::IsInf, unary<is_infinite>, 2},
    {Op::IsFinite, unary<is_finite>, 2},
    {Op::Neg, instruction<loop::Op::Neg>},
    {Op::Abs, instruction<loop::Op::Abs>},
    {Op::Sign, unary<sign>, 4},
    {Op::Relu, unary<relu>, 2},
    {Op::Add, instruction<loop::Op::Add>},
    {Op::Sub, instruction<loop::Op::Sub>},
    {Op::Mul, instruction<loop::Op::Mul>},
    {Op::FloorDiv, binary<floor_divide>, 26},
    {Op::Mod, binary<floor_modulo>, 24},
    {Op::Pow, binary<power>, 130},
    {Op::Min, binary<minimum>, 3},
    {Op::Max, binary<maximum>, 4},
    {Op::StopGradient, unary<same>, 0},
    {Op::BitAnd, instruction<loop::Op::And>},
    {Op::BitOr, instruction<loop::Op::Or>},
    {Op::BitXor, instruction<loop::Op::Xor>},
    {Op::Philox, binary<philox>, 130},
    {Op::Shl, binary<shift_left>, 3},
    {Op::Shr, binary<shift_right>, 2},
    {Op::Div, instruction<loop::Op::Div>, 8},
    {Op::Fma, multiply_add},
    {Op::Floor, instruction<loop::Op::Floor>},
    {Op::Ceil, instruction<loop::Op::Ceil>},
    {Op::Round, instruction<loop::Op::Round>},
    {Op::Binade, unary<binade>, 3},
    {Op::Trunc, instruction<loop::Op::Trunc>},
    {Op::Sqrt, instruction<loop::Op::Sqrt>, 8},
    {Op::Rsqrt, unary<rsqrt>, 16},
    {Op::Cbrt, unary<cbrt>, 50},
    {Op::Exp, unary<exp>, 14},
    {Op::Exp2, unary<exp2>, 13},
    {Op::Expm1, unary<expm1>, 20},
    {Op::Log, unary<log>, 24},
    {Op::Log2, unary<log2>, 24},
    {Op::Log10, unary<log10>, 25},
    {Op::Log1p, unary<log1p>, 34},
    {Op::Sin, unary<sin>, 17},
    {Op::Cos, unary<cos>, 19},
    {Op::Tan, unary<tan>, 32},
    {Op::Asin, unary<asin>, 24},
    {Op::Acos, unary<acos>, 28},
    {Op::Atan, unary<atan>, 26},
    {Op::Atan2, binary<atan2>, 36},
    {Op::Sinh, unary<sinh>, 32},
    {Op::Cosh, unary<cosh>, 25},
    {Op::Tanh, unary<tanh>, 24},
    {Op::Asinh, unary<asinh>, 60},
    {Op::Acosh, unary<acosh>, 52},
    {Op::Atanh, unary<atanh>, 47},
    {Op::Erf, unary<erf>, 30},
    {Op::Erfc, unary<erfc>, 52},
    {Op::Erfcx, unary<erfcx>, 56},
    {Op::Erfinv, unary<erfinv>, 60},
    {Op::Hypot, binary<hypot>, 24},
    {Op::CopySign, binary<copy_sign>, 3},
    {Op::Sigmoid, unary<sigmoid>, 25},
    {Op::Softplus, unary<softplus>, 44},
    {Op::Gelu, unary<gelu>, 34},
    {Op::Silu, unary<silu>, 30},
});

constexpr int position_of(Op op) { return static_cast<int>(op) - static_cast<int>(Op::Select); }

constexpr bool lists_operations_in_order() {
  for (int i = 0; i < std::ssize(kOperations); ++i) {
    if (position_of(kOperations[i].op) != i) return false;
  }
  return kOperations.back().op == Op::Silu;
}
static_assert(lists_operations_in_order());

}  // namespace
}  // namespace scalar

loop::Value emit_operation(ir::Op op, std::span<const loop::Value> operands) {
  ensure(op >= ir::Op::Select && !operands.empty() && operands.size() <= 3,
         "an operation has from one to three operands");
  return scalar::kOperations[scalar::position_of(op)].emit(operands);
}

int operation_cost(ir::Op op, DType type) {
  if (op < ir::Op::Select) return op == ir::Op::Cast || op == ir::Op::Read ? 1 : 0;
  if (!is_float(type) && (op == ir::Op::Min || op == ir::Op::Max)) return 1;
  const int cost = scalar::kOperations[scalar::position_of(op)].cost;
  // The polynomials of F64 are about twice as long.
  return type == DType::F64 && op > ir::Op::Rsqrt ? cost * 3 / 2 : cost;
}

}  // namespace ricci::plan
