#include "ir/binder/types.hpp"

#include <fmt/core.h>

#include <span>
#include <utility>

#include "ir/binder/draws.hpp"
#include "ir/complex.hpp"

namespace ricci::ir::binder {
namespace {

/// bool < integer < float < complex.
int kind_of(DType dtype) {
  if (is_complex(dtype)) return 3;
  if (is_float(dtype)) return 2;
  return is_integer(dtype) ? 1 : 0;
}

Type type_of_number(const Context& context, DType type) {
  if (is_complex(type)) return {complex_type(context.scope.default_float()), true};
  return {is_float(type) ? context.scope.default_float() : type, true};
}

/// Tensors meet first, so that the result does not depend on the operands' order.
Type meet_all(Context& context, std::span<const Node> operands) {
  Type weak{DType::Bool, true};
  Type strong = weak;
  for (const Node& operand : operands) {
    const Type type = type_of(context, operand);
    Type& side = type.weak ? weak : strong;
    side = meet(side, type);
  }
  return meet(strong, weak);
}

bool is_negative_literal(const Node& node) {
  return node.is_operator("-", 1) && node.operands[0].kind == Kind::Literal &&
         node.operands[0].value != Number(std::int64_t{0});
}

[[noreturn]] void refuse_float(const Context& context, const Node& call, Type type) {
  context.scope.refuse(
      {fmt::format("{} takes integers, but is given {}", call.name, to_string(type.dtype)),
       {call.place},
       {"cast with i64(...)"}});
}

void require_takes_complex(const Context& context, const Node& call, const Function& function) {
  const bool loses_part = function.family == Family::Cast && !is_complex(function.dtype) &&
                          function.dtype != DType::Bool;
  if (!takes_complex(function.op) || loses_part) refuse_complex(context, call.name, call.place);
}

Type type_of_random(Context& context, const Node& call) {
  const Node& key = call.operands.front();
  if (const DType dtype = type_of(context, key).dtype; dtype != DType::I64) {
    context.scope.refuse({fmt::format("{} takes a key, but {} is {}", call.name,
                                      context.text_of(key), to_string(dtype)),
                          {key.place},
                          {"a key is i64: make one with random.key(seed)"}});
  }
  if (is_draw(call)) return {context.scope.default_float()};
  const Type position = type_of(context, call.operands.back());
  if (is_inexact(position.dtype)) refuse_float(context, call, position);
  return {DType::I64};
}

Type type_of_call(Context& context, const Node& node) {
  const Function& function = function_of(context.scope, node);
  if (function.family == Family::Size) return {DType::I64, true};
  if (function.family == Family::Random) return type_of_random(context, node);
  const Type operands = operand_type(context, node, function);
  switch (function.family) {
    case Family::Cast:
      return {function.dtype, false};
    case Family::Part:
      return {real_type(operands.dtype), operands.weak};
    case Family::Pair:
      return {complex_type(operands.dtype), operands.weak};
    case Family::Comparison:
    case Family::Test:
      return {DType::Bool, operands.weak};
    case Family::Choice:
      // A condition on a tensor leaves `m[i] ? 1 : 0` without one to take its type from.
      return {operands.dtype, type_of(context, node.operands[0]).weak && operands.weak};
    default:
      return operands;
  }
}

Type infer(Context& context, const Node& node) {
  const auto of_tensor = [&](int tensor) {
    const std::optional<OpenRecurrence>& recurrence = context.scope.recurrence;
    return Type{context.scope.type_of(tensor), recurrence && recurrence->weak.contains(tensor)};
  };
  switch (node.kind) {
    case Kind::Literal:
      return type_of_number(context,
                            std::holds_alternative<double>(node.value) ? DType::F64 : DType::I64);
    case Kind::Name:
    case Kind::Scalar: {
      const Meaning& meaning = context.meanings.at(&node);
      if (meaning.tensor >= 0) return of_tensor(meaning.tensor);
      return type_of_number(context, meaning.number ? meaning.number->type : DType::I64);
    }
    case Kind::Blank:
      return context.blank_type;
    case Kind::Read: {
      const Use& use = context.uses[context.use_of.at(&node)];
      require_integer_subscripts(context, use);
      return of_tensor(use.tensor);
    }
    default:
      return type_of_call(context, node);
  }
}

[[noreturn]] void refuse_subscript(const Context& context, const Use& use, const Slot& slot,
                                   DType dtype) {
  context.scope.refuse(
      {fmt::format("a subscript of {} is {}, not an integer", use.text->name, to_string(dtype)),
       {slot.inner->place},
       {is_inexact(dtype) ? "cast it with i64(...), or divide with //"
                          : "to select by a mask, write a filter: if m[i]; for 0 or 1, i64(...)"}});
}

}  // namespace

Type type_of(Context& context, const Node& node) {
  if (const auto seen = context.types.find(&node); seen != context.types.end()) return seen->second;
  const Type type = infer(context, node);
  return context.types[&node] = type;
}

Type operand_type(Context& context, const Node& node, const Function& function) {
  const Type common = meet_all(
      context, std::span(node.operands).subspan(function.family == Family::Choice ? 1 : 0));
  if (is_complex(common.dtype)) require_takes_complex(context, node, function);
  switch (function.family) {
    case Family::Part:
      return function.name == "angle" ? as_float(context, common) : as_number(common);
    case Family::Arithmetic:
    case Family::Rounding:
      return as_number(common);
    case Family::Real:
    case Family::Pair:
      return as_float(context, common);
    case Family::Power:
      return is_negative_literal(node.operands[1]) ? as_float(context, common) : as_number(common);
    case Family::Bitwise:
    case Family::Shift:
      if (is_float(common.dtype)) refuse_float(context, node, common);
      return function.family == Family::Shift ? as_number(common) : common;
    case Family::Logic:
      return {DType::Bool, common.weak};
    default:
      return common;
  }
}

void require_integer_subscripts(Context& context, const Use& use) {
  for (const Slot& slot : use.slots) {
    if (slot.inner == nullptr) continue;
    const DType dtype = type_of(context, *slot.inner).dtype;
    if (!is_integer(dtype)) refuse_subscript(context, use, slot, dtype);
  }
}

void refuse_complex(const Context& context, std::string_view taker, notation::Place place) {
  context.scope.refuse({fmt::format("{} takes no complex number", taker),
                        {place},
                        {"say which part is meant, with real, imag or abs"}});
}

Type meet(Type a, Type b) {
  if (!a.weak && !b.weak) return {promote(a.dtype, b.dtype), false};
  const bool a_wins = a.weak ? kind_of(a.dtype) > kind_of(b.dtype)  //
                             : kind_of(a.dtype) >= kind_of(b.dtype);
  const auto [winner, other] = a_wins ? std::pair(a, b) : std::pair(b, a);
  const bool takes_precision =
      winner.weak && is_complex(winner.dtype) && !other.weak && is_float(other.dtype);
  return {takes_precision ? complex_type(other.dtype) : winner.dtype, a.weak && b.weak};
}

Type as_float(const Context& context, Type type) {
  return {is_inexact(type.dtype) ? type.dtype : context.scope.default_float(), type.weak};
}

Type as_number(Type type) {
  return {type.dtype == DType::Bool ? DType::I64 : type.dtype, type.weak};
}

}  // namespace ricci::ir::binder
