#include "plan/loop/narrow.hpp"

#include <optional>

#include "plan/loop/fold.hpp"
#include "plan/loop/operators.hpp"

namespace ricci::loop {
namespace {

/// Shared operands are visited once for each use, so this bounds the work.
constexpr int kDeepest = 5;

bool is_short(Element element) { return element == Element::I8 || element == Element::I16; }

/// Two operands as they were before they were widened.
struct Sources {
  Value a;
  Value b;
  bool is_signed = false;

  Value less(Value x, Value y) const { return is_signed ? x < y : less_unsigned(x, y); }
};

std::optional<Sources> sources_of(Value a, Value b) {
  const Op op = op_of(a);
  if ((op != Op::Convert && op != Op::ZeroExtend) || op_of(b) != op || is_float(a.element()))
    return {};
  const Sources sources = {operand_of(a, 0), operand_of(b, 0), op == Op::Convert};
  const Element element = sources.a.element();
  const bool is_widened = is_short(element) && bits_of(element) < bits_of(a.element());
  return is_widened && sources.b.element() == element ? std::optional(sources) : std::nullopt;
}

Value shifted_right(Value wide, Element to) {
  const std::optional<Sources> source = sources_of(operand_of(wide, 0), operand_of(wide, 0));
  const auto count = operand_of(wide, 1).as_integer();
  if (!source || source->a.element() != to || !count || *count >= bits_of(to)) return {};
  return wide.builder->apply(source->is_signed ? Op::ShrSigned : Op::ShrUnsigned, source->a,
                             like(source->a, *count));
}

Value extreme(Value wide, Element to) {
  const std::optional<Sources> sources = sources_of(operand_of(wide, 0), operand_of(wide, 1));
  if (!sources || sources->a.element() != to) return {};
  const Value a = sources->a;
  const Value b = sources->b;
  return select(op_of(wide) == Op::Min ? sources->less(a, b) : sources->less(b, a), a, b);
}

Value low_bits(Value wide, Element to, int depth) {
  Builder& builder = *wide.builder;
  if (const Value lane = uniform_lane(wide))
    return builder.broadcast(convert(lane, to), wide.lanes());
  const auto operand = [&](int n) {
    return depth < kDeepest ? low_bits(operand_of(wide, n), to, depth + 1) : Value{};
  };
  switch (const Op op = op_of(wide)) {
    case Op::Convert:
    case Op::ZeroExtend: {
      const Value source = operand_of(wide, 0);
      if (is_float(source.element())) return {};
      return bits_of(source.element()) <= bits_of(to) ? builder.convert(op, source, to)
                                                      : operand(0);
    }
    case Op::Neg:
    case Op::Not: {
      const Value a = operand(0);
      return a ? builder.apply(op, a) : a;
    }
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::And:
    case Op::Or:
    case Op::Xor: {
      const Value a = operand(0);
      const Value b = a ? operand(1) : a;
      return b ? builder.apply(op, a, b) : b;
    }
    case Op::Select: {
      const Value a = operand(1);
      const Value b = a ? operand(2) : a;
      return b ? select(operand_of(wide, 0), a, b) : b;
    }
    case Op::ShrSigned:
      return shifted_right(wide, to);
    case Op::Min:
    case Op::Max:
      return extreme(wide, to);
    default:
      return {};
  }
}

}  // namespace

Value narrowed(Value wide, Element to) {
  const bool shrinks = !is_float(wide.element()) && bits_of(wide.element()) > bits_of(to);
  return wide.lanes() > 1 && is_short(to) && shrinks ? low_bits(wide, to, 0) : Value{};
}

Value compared_narrow(Op op, Value a, Value b) {
  const std::optional<Sources> sources = a.lanes() > 1 ? sources_of(a, b) : std::nullopt;
  if (!sources) return {};
  if (op == Op::Less) return sources->less(sources->a, sources->b);
  if (op == Op::LessEqual) return ~sources->less(sources->b, sources->a);
  return a.builder->apply(op, sources->a, sources->b);
}

}  // namespace ricci::loop
