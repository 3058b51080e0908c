// The value that a statement leaves in an element of its target.
#pragma once

#include <vector>

#include "ir/program.hpp"
#include "plan/target.hpp"

namespace ricci::plan {

/// A statement with no body yet, over every element that `statement` could address.
/// Its finaliser is that of `statement`, renumbered; the caller moves it into the body.
ir::Statement over_elements(const std::vector<ir::TensorInfo>& tensors,
                            const ir::Statement& statement);

/// What the element holds after `statement` writes `result` to it, if `addressed`, which may be
/// null for always.
ir::ExprPtr stored_value(const std::vector<ir::TensorInfo>& tensors, const ir::Statement& statement,
                         ir::ExprPtr result, const ir::ExprPtr& addressed);

/// Appends to `program` the plain statements that do what the scatter does.
void lower_scatter(ir::Program& program, const ir::Statement& statement, const Target& target);
/// The same for any statement.
void lower_write(ir::Program& program, ir::Statement statement, const Target& target);

/// Whether a scatter by data is done by way of a sort. On the CPU that pays where each point brings
/// a row, since the results then stay in registers.
bool sorts_points(const ir::Program& program, const ir::Statement& statement, const Target& target);

}  // namespace ricci::plan
