// Expressions as text, each with the text of a bound on how far two devices may differ in it.
//
// Most inputs are small multiples of 1/4, so that sums and products are exact in any order and
// results must match to the bit. Only such terms are given to a function that steps.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "ricci/dtype.hpp"

namespace ricci::test {

enum class Kind : std::uint8_t { Bool, Integer, Float };
Kind kind_of(DType dtype);

/// Bit n stands for index n.
using IndexSet = std::uint32_t;

/// The `grain` of floats that use all their bits.
constexpr int kRough = 60;
/// A `bound` that holds for every integer.
constexpr double kHuge = 1e19;

/// What is known of some values.
struct Values {
  Kind kind = Kind::Float;
  /// The type in which the tensors behind them meet; Bool where there are none.
  DType dtype = DType::Bool;
  /// Finite values are no larger than `bound`, and are multiples of 2^-grain.
  double bound = 1;
  int grain = 0;
  /// Whether there may be infinities or NaN even though the inputs have none.
  bool wild = false;

  /// Whether f32 holds all such values exactly.
  bool fit() const;
};

/// What a piece of text uses.
struct Uses {
  IndexSet indices = 0;
  /// The indices that stand bare on an axis, which gives them their range.
  IndexSet bare = 0;
  bool pads = false;
  bool multiplies = false;

  Uses operator|(const Uses& other) const;
};

struct Term {
  /// Needs no further brackets.
  std::string text;
  Values values = {};
  Uses uses = {};
  /// An f64 expression that may hold the scalar `eps`. Empty if all devices give the same value.
  std::string error = {};

  bool is_exact() const { return error.empty(); }
  std::string error_or_zero() const { return is_exact() ? "0" : error; }
  /// An f64 expression of the absolute value, which is 0 for infinities and NaN.
  std::string size() const;
};

/// `value` is whole, a multiple of 1/4, or else counts as rough.
Term literal(double value, Kind kind);

Term operator+(const Term& a, const Term& b);
Term operator-(const Term& a, const Term& b);
Term operator*(const Term& a, const Term& b);
/// `b` stays away from 0, or is 0 only where `a` is. The quotient is no larger than `bound`.
Term quotient(const Term& a, const Term& b, double bound);
Term square(const Term& a);
/// `a` is never much above 0.
Term exponential(const Term& a);
/// `condition` is exact.
Term choice(const Term& condition, const Term& a, const Term& b);

// In a `pattern`, {0} and {1} stand for the operands.

/// A function that rounds nothing and has slope 0 or ±1, such as abs or max.
Term piecewise(std::string_view pattern, const Term& a, const Term& b);
Term piecewise(std::string_view pattern, const Term& a);
/// A float function with a slope below 2, whose size stays below 2 + |a|.
Term smooth(std::string_view pattern, const Term& a);
/// Any function that is rounded the same everywhere, of exact operands.
Term stepped(std::string_view pattern, const Term& a, const Term& b, Values result);
Term comparison(std::string_view pattern, const Term& a, const Term& b);
Term cast(const Term& a, DType dtype);

/// `a`, limited if it is so large that the order of float operations could decide an overflow.
Term tamed(const Term& a);

/// The values once they are elements of `dtype`.
Values stored_as(Values values, DType dtype);

}  // namespace ricci::test
