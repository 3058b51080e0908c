// Decides what each name is: a tensor, a scalar, a constant or an index.
#pragma once

#include "ir/binder/context.hpp"

namespace ricci::ir::binder {

/// Fills in the indices and the meanings, and a `Use` with one slot per axis for every tensor.
void resolve_names(Context& context);

/// The indices that stand anywhere in `node`.
IndexMask indices_in(const Context& context, const Node& node);

/// -1 if the statement has no such index.
int find_index(const Context& context, std::string_view name);

/// The tensor and the axis that a call of `size` or `axes` names.
Range axis_named_by(Context& context, const Node& call);

}  // namespace ricci::ir::binder
