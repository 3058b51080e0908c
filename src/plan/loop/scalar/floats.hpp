// What the float functions share: the layout of a float, exact products and polynomials.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <span>

#include "plan/loop/operators.hpp"

namespace ricci::plan::scalar {

using loop::Element;
using loop::Value;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

inline bool is_single(Value x) { return x.element() == Element::F32; }
inline int fraction_bits(Value x) { return is_single(x) ? 23 : 52; }
inline int exponent_bias(Value x) { return is_single(x) ? 127 : 1023; }

/// One of two numbers, by whether `x` is F32 or F64.
inline double by_type(Value x, double single, double wide) { return is_single(x) ? single : wide; }

inline Value to_bits(Value x) { return bitcast(x, is_single(x) ? Element::I32 : Element::I64); }
inline Value from_bits(Value bits) {
  return bitcast(bits, bits.element() == Element::I32 ? Element::F32 : Element::F64);
}

/// Whether the sign bit is set, as it is in -0.
inline Value has_sign(Value x) { return to_bits(x) < 0; }
/// Only the sign bit of `x`, as an integer.
Value sign_bit(Value x);
/// `x`, negated where `sign`, a lone sign bit, is set.
inline Value flip_sign(Value x, Value sign) { return from_bits(to_bits(x) ^ sign); }

inline Value sqrt(Value x) { return x.builder->apply(loop::Op::Sqrt, x); }
inline Value floor(Value x) { return x.builder->apply(loop::Op::Floor, x); }
inline Value copy_sign(Value x, Value sign) {
  return x.builder->apply(loop::Op::CopySign, x, sign);
}

/// These three keep a NaN.
inline Value at_least(Value x, double low) { return max(low, x); }
inline Value at_most(Value x, double high) { return min(high, x); }
inline Value clamp(Value x, double low, double high) { return at_most(at_least(x, low), high); }

inline bool can_fuse(Value x) { return x.builder->target().has_fma; }

/// a × b + c, rounded once where the target can.
template <loop::Operand B, loop::Operand C>
Value mul_add(Value a, B b, C c) {
  return can_fuse(a) ? fma(a, b, c) : a * b + c;
}

/// A number as the sum of a float and a much smaller one.
struct Pair {
  Value high;
  Value low;
};

/// Exact, if nothing comes near overflow or underflow.
Pair exact_product(Value a, Value b);
/// Exact, if `larger` is 0 or has no lesser exponent than `smaller`.
Pair exact_sum(Value larger, Value smaller);

/// A whole number, both as a float and in the low bits of an integer.
struct Whole {
  Value value;
  Value bits;
};

/// The whole number nearest to x × factor, which must be small beside 2^fraction_bits.
/// `bits` holds that number plus `bias`.
Whole round_product(Value x, double factor, int bias = 0);

/// Coefficients for F32 and for F64, the constant term first.
struct Polynomial {
  std::span<const double> single;
  std::span<const double> wide;
};

Value evaluate(const Polynomial& polynomial, Value x);

/// `usual`, but `rare()` in the lanes of `is_rare`. It runs only if there is such a lane.
Value patch(Value usual, Value is_rare, const std::function<Value()>& rare);

}  // namespace ricci::plan::scalar
