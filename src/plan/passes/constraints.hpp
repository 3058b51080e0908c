// The points of a statement that need no work, where affine expressions tell them apart:
//
//   o[i,e] := p[i,j] * v[j,e] if j <= i                 a filter
//   y[i]   := x[pad(i - a)] * w[a]                      padding that adds nothing
//   s[i,j] := q[i,d] * k[j,d] |> where(j <= i, _, 0)    a guard
//
// A constraint is an affine expression that is at least 0 at every point that matters.
#pragma once

#include <array>
#include <vector>

#include "ir/program.hpp"
#include "ir/rewrite/walk.hpp"

namespace ricci::plan {

using ir::Conditions;

/// The condition outside which an element does not need the statement's reduction, or the costly
/// part of its body. Null unless it has a constraint in it, or the reduction `has_costly_terms`.
ir::ExprPtr guard_of(const ir::Statement& statement);
/// Whether to skip them repays a test of data for each tile.
bool has_costly_terms(const ir::Statement& statement);

/// Those that keep `position` on an axis of `size`.
std::array<ir::Affine, 2> within(const ir::Affine& position, std::int64_t size);

/// Those outside which a term reads padding, and so leaves the reduction as it is.
std::vector<ir::Affine> padding_constraints(const std::vector<ir::TensorInfo>& tensors,
                                            const ir::Statement& statement);

}  // namespace ricci::plan
