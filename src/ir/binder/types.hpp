// The type of each expression, from the leaves up.
#pragma once

#include "ir/binder/context.hpp"
#include "ir/binder/functions.hpp"

namespace ricci::ir::binder {

/// Refuses an unknown function, and a float where an integer must stand.
Type type_of(Context& context, const Node& node);

/// The type in which the operands of `node` meet. A condition does not count.
Type operand_type(Context& context, const Node& node, const Function& function);

/// Refuses subscripts of `use` that are not integers.
void require_integer_subscripts(Context& context, const Use& use);

/// The type in which `a` and `b` meet.
Type meet(Type a, Type b);

/// `type` if it is a float, else the default float.
Type as_float(const Context& context, Type type);

/// I64 for a bool, else `type`.
Type as_number(Type type);

[[noreturn]] void refuse_complex(const Context& context, std::string_view taker,
                                 notation::Place place);

}  // namespace ricci::ir::binder
