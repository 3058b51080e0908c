// Typed scalar expressions, and the accesses to tensors in them.
//
// Everything counts from 0 here. An index runs over 0..extent and a subscript gives a position on
// its axis; the binder has folded base, origins and the starts of ranges into constants.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "ricci/dtype.hpp"
#include "ricci/number.hpp"

namespace ricci::ir {

struct Expr;
using ExprPtr = std::shared_ptr<const Expr>;

/// constant + the sum of coefficient × index. Terms are sorted by index, and none is zero.
struct Affine {
  struct Term {
    int index = 0;
    std::int64_t coefficient = 1;
    bool operator==(const Term&) const = default;
  };
  std::vector<Term> terms;
  std::int64_t constant = 0;

  static Affine of(int index) { return {{{index, 1}}, 0}; }
  std::int64_t coefficient(int index) const;
  bool operator==(const Affine&) const = default;
};

/// These throw `Overflow` rather than wrap.
Affine operator+(const Affine& a, const Affine& b);
Affine operator*(const Affine& a, std::int64_t factor);

/// What a position outside its axis means. With `None` there is no such position.
enum class Edge : std::uint8_t { None, Pad, Clamp, Mod, Reflect };

/// The position `affine + general`, with `edge` applied to the sum.
struct Subscript {
  Affine affine;
  /// The part that is not affine, of type I64; usually null.
  ExprPtr general = nullptr;
  Edge edge = Edge::None;
};

struct Access {
  /// Into `Program::tensors`.
  int tensor = -1;
  std::vector<Subscript> subscripts;
};

// clang-format off
enum class Op : std::uint8_t {
  Constant,  // `value`, a literal: kernels may be specialised to it
  Known,     // `value`, fixed by the binding (a size, an integer scalar): a kernel argument
  Scalar,    // scalar number `id`, whose value only a launch knows: an F64, or the I64 of a key
  Index,     // the position of index `id`, of type I64
  Read,      // `access`; with a Pad edge, operand 0 is the value outside the axis
  Reduced,   // `_` in a finaliser
  Cast,      // operand 0 wrapped, saturated or rounded to `dtype`, and widened to `type` again
  Select,    // operand 0, a Bool, chooses between the other two
  // Bool to Bool.
  Not, And, Or,
  // Two operands of one type, to Bool.
  Equal, NotEqual, Less, LessEqual,
  // Float to Bool.
  IsNan, IsInf, IsFinite,
  // Integers or floats: the operands and the result have one type.
  Neg, Abs, Sign, Relu, Add, Sub, Mul, FloorDiv, Mod, Pow, Min, Max, StopGradient,
  // Integers only. A shift by less than 0 or more than 63 moves every bit out. Philox
  // gives 64 random bits for a key and a position.
  BitAnd, BitOr, BitXor, Philox, Shl, Shr,
  // Floats only.
  Div, Fma, Floor, Ceil, Round, Binade, Trunc, Sqrt, Rsqrt, Cbrt,
  Exp, Exp2, Expm1, Log, Log2, Log10, Log1p,
  Sin, Cos, Tan, Asin, Acos, Atan, Atan2, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh,
  Erf, Erfc, Erfcx, Erfinv, Hypot, CopySign, Sigmoid, Softplus, Gelu, Silu,
  // From two floats to a complex number, and back. See complex.hpp for all else on those.
  Complex, Real, Imag,
  // Two I32 words, each of which holds several elements, to the sum of their products. Only the
  // planner makes it, as the body of a sum; `id` is the `plan::Factor` of the elements.
  Dot,
};
// clang-format on

/// An immutable node; expressions share nodes freely. All conversions are explicit casts.
struct Expr {
  Op op = Op::Constant;
  /// The type that the value is computed in: Bool, I64, F32, F64, C64 or C128.
  DType type = DType::I64;
  std::vector<ExprPtr> operands = {};
  /// Holds the alternative that matches `type`; an F32 value is already rounded.
  Number value = {};
  int id = -1;
  /// What a Cast casts to, or the type of the elements that a Read reads.
  DType dtype = DType::I64;
  Access access = {};
  /// In a Mul, Div or Fma of floats: where operand 0 is 0, the product or quotient is 0, even
  /// beside an infinity or a NaN. That is how a cotangent meets a slope.
  bool zero_wins = false;
};

/// The type that elements of `dtype` are computed in.
constexpr DType compute_type(DType dtype) {
  if (is_integer(dtype)) return DType::I64;
  return dtype == DType::F16 || dtype == DType::BF16 ? DType::F32 : dtype;
}

/// `value` is converted to the compute type `type`.
ExprPtr constant(Number value, DType type);
ExprPtr known(Number value, DType type);
ExprPtr scalar(int id, DType type = DType::F64);
ExprPtr index(int id);
/// `dtype` is the tensor's; `padding` has its compute type, and is null unless an edge is Pad.
ExprPtr read(Access access, DType dtype, ExprPtr padding = nullptr);
ExprPtr reduced(DType type);
/// Gives `operand` itself where its type is `dtype`.
ExprPtr cast(ExprPtr operand, DType dtype);
/// Any operation from Select on; the type follows from the operands.
ExprPtr apply(Op op, std::vector<ExprPtr> operands, bool zero_wins = false);

}  // namespace ricci::ir
