#include "plan/loop/typing.hpp"

#include "core/check.hpp"

namespace ricci::loop {
namespace {

bool is_integer(Element element) { return element != Element::Bool && !is_float(element); }

bool accepts(Op op, Element element) {
  if (op == Op::Select) return true;
  if (op == Op::Any || op == Op::All) return element == Element::Bool;
  if (op == Op::Equal || op == Op::NotEqual) return element != Element::F16;
  if (op >= Op::And && op <= Op::Not) return !is_float(element);
  if ((op >= Op::Shl && op <= Op::ShrUnsigned) || op == Op::LessUnsigned || op == Op::Rem) {
    return is_integer(element);
  }
  if ((op >= Op::Fma && op <= Op::Scale) || op == Op::Unordered) {
    return is_float(element) && is_arithmetic(element);
  }
  return is_arithmetic(element);
}

}  // namespace

int operand_count(Op op) {
  ensure(op >= Op::Add && op <= Op::All, "apply takes the operations from Add to All");
  switch (op) {
    case Op::Fma:
    case Op::Select:
      return 3;
    case Op::Neg:
    case Op::Abs:
    case Op::Sqrt:
    case Op::Floor:
    case Op::Ceil:
    case Op::Trunc:
    case Op::Round:
    case Op::Not:
    case Op::Any:
    case Op::All:
      return 1;
    default:
      return 2;
  }
}

Type result_type(Op op, std::span<const Element> operands, int lanes) {
  if (op == Op::Select) {
    ensure(operands[0] == Element::Bool, "the condition of a select must be Bool");
    operands = operands.subspan(1);
  }
  const Element element = operands[0];
  for (const Element other : operands) ensure(other == element, "operands differ in type");
  ensure(accepts(op, element), "an operation of loop IR does not take this type");
  if (op == Op::Any || op == Op::All) return {Element::Bool, 1};
  return {op >= Op::Equal && op <= Op::Unordered ? Element::Bool : element, lanes};
}

void check_lanes(int lanes) {
  ensure(lanes >= 1 && lanes <= kMostLanes, "a value of loop IR has from 1 to 64 lanes");
}

void check_conversion(Op op, Element from, Element to) {
  if (op == Op::Bitcast) {
    ensure(bits_of(from) == bits_of(to), "a bitcast must keep the width");
  } else if (op == Op::ZeroExtend) {
    ensure(!is_float(from) && is_integer(to) && bits_of(from) < bits_of(to),
           "ZeroExtend widens an integer");
  } else {
    ensure(op == Op::Convert, "not a conversion");
    ensure(to != Element::Bool, "a Bool comes from a comparison, not a conversion");
    ensure((from != Element::F16 && to != Element::F16) || (is_float(from) && is_float(to)),
           "F16 converts only to and from floats");
  }
}

void check_access(Type value, Type offset) {
  check_lanes(value.lanes);
  ensure(value.element != Element::Bool, "memory holds no Bool");
  ensure(offset.element == Element::I32 || offset.element == Element::I64,
         "an offset must be I32 or I64");
  ensure(offset.lanes == 1 || offset.lanes == value.lanes, "an offset and a value differ in lanes");
}

}  // namespace ricci::loop
