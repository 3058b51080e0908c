#include "backend/gpu/expression.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <limits>

#include "core/check.hpp"
#include "core/half.hpp"

namespace ricci::backend::gpu {
namespace {

using loop::Element;
using loop::Op;

std::string integer_literal(Element element, std::int64_t value) {
  if (element == Element::Bool) return value != 0 ? "true" : "false";
  if (bits_of(element) < 32) return fmt::format("(({}){})", type_name(element), value);
  const bool is_long = element == Element::I64;
  const char* suffix = is_long ? "L" : "";
  // C has no negative literals, and the least number's opposite does not fit its type.
  if (value == std::numeric_limits<std::int64_t>::min() >> (is_long ? 0 : 32)) {
    return fmt::format("({}{} - 1)", value + 1, suffix);
  }
  return value < 0 ? fmt::format("({}{})", value, suffix) : fmt::format("{}{}", value, suffix);
}

/// The shortest decimal that reads back as `value`. Some compilers would flush a subnormal one.
template <typename Bits, typename Float>
std::string float_literal(const Dialect& dialect, Float value) {
  constexpr bool kIsSingle = sizeof(Float) == 4;
  if (value != 0 && !std::isnormal(value)) {
    constexpr Element kBits = kIsSingle ? Element::I32 : Element::I64;
    return bitcast(dialect, kBits, kIsSingle ? Element::F32 : Element::F64,
                   integer_literal(kBits, std::bit_cast<Bits>(value)));
  }
  std::string text = fmt::format("{}", value);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  if (kIsSingle) text += "f";
  return std::signbit(value) ? "(" + text + ")" : text;
}

std::string as_unsigned(Element element, const std::string& value) {
  return fmt::format("(u{}){}", bits_of(element), value);
}

/// In a type whose overflow is defined. One of under 32 bits would be promoted to a signed one.
std::string wrapping(Element element, const std::string& a, const char* sign,
                     const std::string& b) {
  return fmt::format("({0})((u{1}){2} {3} (u{1}){4})", type_name(element),
                     element == Element::I64 ? 64 : 32, a, sign, b);
}

std::string call(const Dialect& dialect, std::string_view function, const Operands& operands) {
  std::string text(function);
  if (operands.element == Element::F32) text += dialect.single_suffix;
  const char* separator = "(";
  for (const std::string& name : operands.names) {
    if (name.empty()) break;
    text += separator + name;
    separator = ", ";
  }
  return text + ")";
}

/// The functions on floats; null for another operation.
const char* function_name(Op op) {
  // clang-format off
  switch (op) {
    case Op::Abs: return "fabs";
    case Op::Fma: return "fma";
    case Op::Sqrt: return "sqrt";
    case Op::Floor: return "floor";
    case Op::Ceil: return "ceil";
    case Op::Trunc: return "trunc";
    case Op::Round: return "rint";
    case Op::CopySign: return "copysign";
    default: return nullptr;
  }
  // clang-format on
}

/// The operations that C spells alike for every type that has them.
std::string plain_operation(Op op, const Operands& operands) {
  const auto& [a, b, c] = operands.names;
  // clang-format off
  switch (op) {
    case Op::Add: return a + " + " + b;
    case Op::Sub: return a + " - " + b;
    case Op::Mul: return a + " * " + b;
    case Op::Div: return a + " / " + b;
    case Op::Rem: return a + " % " + b;
    case Op::Neg: return "-" + a;
    case Op::Min: return fmt::format("{0} < {1} ? {0} : {1}", a, b);
    case Op::Max: return fmt::format("{0} > {1} ? {0} : {1}", a, b);
    case Op::And: return a + " & " + b;
    case Op::Or: return a + " | " + b;
    case Op::Xor: return a + " ^ " + b;
    case Op::Not: return (operands.element == Element::Bool ? "!" : "~") + a;
    case Op::ShrSigned: return a + " >> " + b;
    case Op::Equal: return a + " == " + b;
    case Op::NotEqual: return a + " != " + b;
    case Op::Less: return a + " < " + b;
    case Op::LessEqual: return a + " <= " + b;
    case Op::Unordered: return fmt::format("{0} != {0} || {1} != {1}", a, b);
    case Op::Select: return fmt::format("{} ? {} : {}", a, b, c);
    case Op::Any: case Op::All: return a;
    default: broken("a GPU kernel has an operation that only a CPU has");
  }
  // clang-format on
}

std::string integer_operation(Op op, const Operands& operands) {
  const Element element = operands.element;
  const auto& [a, b, c] = operands.names;
  // clang-format off
  switch (op) {
    case Op::Add: return wrapping(element, a, "+", b);
    case Op::Sub: return wrapping(element, a, "-", b);
    case Op::Mul: return wrapping(element, a, "*", b);
    case Op::Neg: return wrapping(element, "0", "-", a);
    case Op::Abs: return fmt::format("{0} < 0 ? {1} : {0}", a, wrapping(element, "0", "-", a));
    case Op::Shl: return wrapping(element, a, "<<", b);
    case Op::ShrUnsigned:
      return fmt::format("({})({} >> {})", type_name(element), as_unsigned(element, a), b);
    case Op::LessUnsigned: return as_unsigned(element, a) + " < " + as_unsigned(element, b);
    default: return plain_operation(op, operands);
  }
  // clang-format on
}

std::string convert(Element from, Element to, const std::string& value) {
  if (to == Element::F16) return fmt::format("f16_from_f{}({})", bits_of(from), value);
  if (from == Element::F16) return fmt::format("({})from_f16({})", type_name(to), value);
  return fmt::format("({}){}", type_name(to), value);
}

}  // namespace

std::string_view type_name(Element element) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"bool", "i8", "i16", "i32", "i64", "i16", "float", "double"});
  return kNames[static_cast<int>(element)];
}

std::string literal(const Dialect& dialect, Element element, std::int64_t immediate) {
  if (!is_float(element)) return integer_literal(element, immediate);
  const auto real = std::bit_cast<double>(immediate);
  if (element == Element::F64) return float_literal<std::int64_t>(dialect, real);
  if (element == Element::F32)
    return float_literal<std::int32_t>(dialect, static_cast<float>(real));
  return integer_literal(Element::I16, static_cast<std::int16_t>(to_f16(real)));
}

std::string bitcast(const Dialect& dialect, Element from, Element to, const std::string& value) {
  if (bits_of(from) == 16) return value;
  const std::string_view pattern = from == Element::F32   ? dialect.f32_to_bits
                                   : from == Element::F64 ? dialect.f64_to_bits
                                   : to == Element::F32   ? dialect.f32_from_bits
                                                          : dialect.f64_from_bits;
  return fmt::format(fmt::runtime(pattern), value);
}

std::string expression(const Dialect& dialect, const loop::Instruction& instruction,
                       const Operands& operands, bool may_overflow) {
  constexpr std::array kLibrary = {"sin",     "cos",     "tan",  "fmod",      "pow",
                                   "minimum", "maximum", "fmax", "quick_exp2"};
  const Op op = instruction.op;
  const Element from = operands.element;
  const Element to = instruction.type.element;
  const std::string& first = operands.names[0];
  if (op == Op::Convert) return convert(from, to, first);
  if (op == Op::Bitcast) return bitcast(dialect, from, to, first);
  if (op == Op::Call) return call(dialect, kLibrary.at(instruction.immediate), operands);
  if (op == Op::ZeroExtend) {
    return convert(from, to, from == Element::Bool ? first : as_unsigned(from, first));
  }
  if (!is_float(from) && may_overflow) return integer_operation(op, operands);
  const char* function = function_name(op);
  return function != nullptr ? call(dialect, function, operands) : plain_operation(op, operands);
}

}  // namespace ricci::backend::gpu
