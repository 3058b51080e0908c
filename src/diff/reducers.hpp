// The derivative of each reducer: how the adjoint of an element is shared among its points.
#pragma once

#include "diff/slopes.hpp"
#include "ir/program.hpp"

namespace ricci::diff {

/// The adjoint of a definition's body at each point, given the tensor with that of its target.
/// Appends what else this needs, such as a count of ties.
Adjoint adjoint_of_body(ir::Program& program, const ir::Statement& definition, int cotangent);

}  // namespace ricci::diff
