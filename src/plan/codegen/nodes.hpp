// The parts of an expression that become the same loop IR whatever the loops around them.
#pragma once

#include <functional>
#include <unordered_map>

#include "ir/rewrite/walk.hpp"
#include "plan/codegen/arguments.hpp"
#include "plan/codegen/haste.hpp"
#include "plan/codegen/widths.hpp"

namespace ricci::plan {

/// The indices that each node of a statement depends on. `_` depends on all that are kept.
using IndicesByNode = std::unordered_map<const ir::Expr*, ir::IndexSet>;
IndicesByNode indices_by_node(const ir::Statement& statement);

/// Any node but a Read, an Index or `_`. Zero does not win in the `hasty` nodes, which may be null.
Value emit_node(Arguments& arguments, const Widths& widths, const ir::Expr& node,
                const Nodes* hasty, const std::function<Value(const ir::ExprPtr&)>& value_of);

/// Where `position` leads on an axis of `size`. Under None and Pad any place inside will do.
Value inside_axis(Value position, Value size, ir::Edge edge);

/// `loaded`, which is 0 unless `inside`, with `padding` in the place of that 0.
Value padded(Value loaded, Value inside, Value padding);

}  // namespace ricci::plan
