// Elements between their form in memory and the form that they are computed in.
#include <algorithm>
#include <cmath>

#include "plan/loop/scalar/floats.hpp"
#include "plan/loop/scalar/operations.hpp"

namespace ricci::plan {
namespace scalar {
namespace {

Value is_nonzero(Value x) { return x.element() == Element::Bool ? x : not_equal(x, 0); }

/// The narrower of I32 and I64 that holds all of an integer type.
Element holder_of(DType dtype) {
  return dtype == DType::U32 || size_of(dtype) == 8 ? Element::I64 : Element::I32;
}

Value saturate(Value x, DType dtype) {
  if (dtype == DType::U64) {
    const Value is_high = x >= 0x1p63;
    const Value rest = saturate(select(is_high, x - 0x1p63, max(x, 0)), DType::I64);
    return select(is_high, rest ^ std::numeric_limits<std::int64_t>::min(), rest);
  }
  if (dtype == DType::U32 && x.lanes() > 1) {
    // Few processors convert a vector to anything wider than I32.
    const Value is_high = x >= 0x1p31;
    const Value rest = saturate(select(is_high, x - 0x1p31, max(x, 0)), DType::I32);
    return decode(select(is_high, rest ^ std::numeric_limits<std::int32_t>::min(), rest), dtype);
  }
  const int bits = 8 * size_of(dtype) - (is_unsigned(dtype) ? 0 : 1);
  const auto greatest = static_cast<std::int64_t>((std::uint64_t{1} << bits) - 1);
  const double limit = std::ldexp(1.0, bits);
  const int digits = fraction_bits(x) + 1;
  const double greatest_float = limit - std::ldexp(1.0, std::max(bits - digits, 0));
  // Max gives its second operand for a NaN.
  const Value above = is_unsigned(dtype) ? max(x, 0) : max(select(is_nan(x), 0, x), -limit);
  const Value whole = convert(min(above, greatest_float), holder_of(dtype));
  return bits <= digits ? whole : select(x >= limit, greatest, whole);
}

/// Without AVX-512 a vector becomes I64 lane by lane, but most such numbers are small positions.
Value truncate_and_saturate(Value x, DType dtype) {
  const Target& target = x.builder->target();
  if (dtype != DType::I64 || x.lanes() == 1 || target.is_gpu() || target.has_masks)
    return saturate(x, dtype);
  return patch(convert(convert(x, Element::I32), Element::I64), ~(abs(x) < 0x1p31),
               [&] { return saturate(x, dtype); });
}

/// An I64 as an F64 whose last bit stands for all the bits that did not fit.
Value long_to_odd(Value x) {
  constexpr std::int64_t kExact = std::int64_t{1} << 53;
  constexpr std::int64_t kLowBits = 0x7FF;
  const Value gathered = (x | ((x & kLowBits) + kLowBits)) & ~kLowBits;
  return convert(select(less_unsigned(x + kExact, 2 * kExact), x, gathered), Element::F64);
}

/// `round_to_odd` of an integer, with no F64.
Value integer_to_odd(Value x) {
  constexpr double kGreatest = 0x1.fffffep62;
  const Value whole = convert(x, Element::I64);
  const Value nearest = min(convert(whole, Element::F32), kGreatest);
  const Value back = convert(nearest, Element::I64);
  const Value overshot = select(whole < 0, back<whole, back> whole);
  const Value cut = to_bits(nearest) - convert(overshot, Element::I32);
  return from_bits(cut | convert(not_equal(back, whole), Element::I32));
}

/// An F32 that rounds to a 16-bit float as `x` itself would: cut short, and odd if inexact.
Value round_to_odd(Value x) {
  if (x.element() == Element::F32 || x.element() == Element::Bool) return convert(x, Element::F32);
  if (!is_float(x.element()) && x.builder->target().is_gpu()) return integer_to_odd(x);
  const Value wide = x.element() == Element::I64 ? long_to_odd(x) : convert(x, Element::F64);
  const Value nearest = convert(wide, Element::F32);
  const Value back = convert(nearest, Element::F64);
  const Value cut = to_bits(nearest) - convert(abs(back) > abs(wide), Element::I32);
  return from_bits(cut | convert(not_equal(back, wide), Element::I32));
}

/// Whether an F32 is sure to be a BF16 already: one that was read or rounded, or picked from such.
bool fits_high_half(Value x, int depth = 4) {
  const loop::Instruction made = x.builder->instruction(x);
  const auto operand = [&](int n) { return Value{x.builder, made.operands[n]}; };
  const auto fits = [&](int n) { return depth > 0 && fits_high_half(operand(n), depth - 1); };
  if (const std::optional<double> real = x.as_real()) return *real == 0;
  using enum loop::Op;
  if (made.op == Bitcast) return x.builder->zero_bits(operand(0)) >= 16;
  if (made.op == Select) return fits(1) && fits(2);
  if (made.op == Min || made.op == Max) return fits(0) && fits(1);
  return (made.op == Neg || made.op == Abs || made.op == Broadcast) && fits(0);
}

/// The high half of the result is the nearest BF16.
Value round_high_half(Value x) {
  constexpr int kQuiet = 1 << 22;
  if (fits_high_half(x)) return to_bits(x);
  if (x.builder->target().has_bf16_tensor_cores())
    return x.builder->factors(Factor::BF16, like(x, 0), x);
  const Value bits = to_bits(x);
  return select(is_nan(x), bits | kQuiet, bits + (shr_unsigned(bits, 16) & 1) + 0x7FFF);
}

}  // namespace
}  // namespace scalar

using loop::Element;
using loop::Value;

Element stored_element(DType dtype) {
  if (dtype == DType::F16) return Element::F16;
  if (dtype == DType::F32) return Element::F32;
  if (dtype == DType::F64) return Element::F64;
  const int bytes = size_of(dtype);
  if (bytes <= 2) return bytes == 1 ? Element::I8 : Element::I16;
  return bytes == 4 ? Element::I32 : Element::I64;
}

Element decoded_element(DType dtype) {
  if (dtype == DType::Bool) return Element::I8;
  if (is_float(dtype)) return dtype == DType::F64 ? Element::F64 : Element::F32;
  return scalar::holder_of(dtype);
}

Value decode(Value stored, DType dtype) {
  const auto extend = [&](Element to) {
    return stored.builder->convert(loop::Op::ZeroExtend, stored, to);
  };
  if (dtype == DType::Bool) return scalar::is_nonzero(stored);
  if (dtype == DType::F16) return convert(stored, Element::F32);
  if (dtype == DType::BF16) return scalar::from_bits(extend(Element::I32) << 16);
  if (is_float(dtype)) return stored;
  const Element holder = scalar::holder_of(dtype);
  return is_unsigned(dtype) && dtype != DType::U64 ? extend(holder) : convert(stored, holder);
}

Value encode(Value value, DType dtype) {
  if (dtype == DType::Bool) {
    value = scalar::is_nonzero(value);
  } else if (dtype == DType::F16) {
    value = scalar::round_to_odd(value);
  } else if (dtype == DType::BF16) {
    value = shr_unsigned(scalar::round_high_half(scalar::round_to_odd(value)), 16);
  } else if (is_integer(dtype) && is_float(value.element())) {
    value = scalar::truncate_and_saturate(value, dtype);
  }
  return convert(value, stored_element(dtype));
}

Value through_i64(Value x) {
  // Adding 0 takes the sign off a zero.
  const Value whole = max(min(x.builder->apply(loop::Op::Trunc, x), 0x1p63), -0x1p63) + 0.0;
  return select(is_nan(x), 0, whole);
}

Value emit_cast(Value value, DType dtype) {
  if (dtype == DType::Bool) return scalar::is_nonzero(value);
  if (dtype == DType::BF16) {
    return scalar::from_bits(scalar::round_high_half(scalar::round_to_odd(value)) & ~0xFFFF);
  }
  if (is_integer(dtype) && is_float(value.element())) {
    return scalar::truncate_and_saturate(value, dtype);
  }
  return decode(encode(value, dtype), dtype);
}

}  // namespace ricci::plan
