#include "plan/loop/scalar/signs.hpp"

#include "plan/loop/fold.hpp"

namespace ricci::plan::scalar {
namespace {

using loop::Op;
using loop::Value;

/// 1 for a value that is never negative, -1 for one that is never positive, and otherwise 0.
using Sign = int;

/// Bounds the walk, which meets a shared value once for each of its uses.
constexpr int kDeepest = 12;

Sign sign_of(Value x, int depth);

/// `-0.5 * x * x` has its square in two products.
Sign sign_of_product(Value a, Value b, int depth) {
  if (a.id == b.id) return 1;
  if (op_of(a) == Op::Neg) return -sign_of_product(operand_of(a, 0), b, depth);
  if (op_of(a) == Op::Mul && operand_of(a, 1).id == b.id) return sign_of(operand_of(a, 0), depth);
  const Sign left = sign_of(a, depth);
  return left == 0 ? 0 : left * sign_of(b, depth);
}

Sign sign_of(Value x, int depth) {
  if (const auto real = x.as_real()) return *real < 0 ? -1 : 1;
  if (++depth > kDeepest || !is_float(x.element())) return 0;
  const auto of = [&](int n) { return sign_of(operand_of(x, n), depth); };
  const auto product = [&] { return sign_of_product(operand_of(x, 0), operand_of(x, 1), depth); };
  const auto plus = [&](Sign sign, int n, Sign factor) {
    return sign != 0 && sign == factor * of(n) ? sign : 0;
  };
  // clang-format off
  switch (op_of(x)) {
    case Op::Abs: case Op::Sqrt: return 1;
    case Op::Neg: return -of(0);
    case Op::Broadcast: case Op::Convert: return of(0);
    case Op::Add: return plus(of(0), 1, 1);
    case Op::Sub: return plus(of(0), 1, -1);
    case Op::Mul: return product();
    case Op::Fma: return plus(product(), 2, 1);
    // Any other divisor may be a zero of the other sign.
    case Op::Div: return operand_of(x, 1).as_real().value_or(0) != 0 ? product() : 0;
    default: return 0;
  }
  // clang-format on
}

}  // namespace

bool is_never_positive(Value x) { return sign_of(x, 0) < 0; }

}  // namespace ricci::plan::scalar
