// Syntax to typed expressions. A weak float gets its type here, from what it meets above it.
//
//   2 * x[i] > 1/3,  x of f64   →   Less(0.333…, Mul(2.0, x[i]))   all in F64
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "ir/binder/context.hpp"
#include "ir/binder/fold.hpp"

namespace ricci::ir::binder {

/// The value of `node`, converted to the compute type `type`.
ExprPtr lower(Context& context, const Node& node, DType type,
              OnOverflow overflow = OnOverflow::Wrap);

/// The value of an integer expression of scalars, if binding alone can tell it.
std::optional<std::int64_t> known_integer(Context& context, const Node& node);

/// `what` names the expression in the error.
void require_integer(Context& context, const Node& node, std::string_view what);

/// The value of an integer expression without indices, measured if it depends on data.
std::int64_t integer_value(Context& context, const Node& node, std::string_view what);

}  // namespace ricci::ir::binder
