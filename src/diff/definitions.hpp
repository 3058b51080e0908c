// A definition is a statement that makes a new tensor, has no finaliser, and may have any
// subscripts in its target, edges included. The notation cannot say all of them in one statement.
#pragma once

#include "ir/program.hpp"

namespace ricci::diff {

/// What keeps the points that a gather has, and its scatter had not, out of a sum.
enum class Padding : bool {
  /// A filter, which is exact.
  Filtered,
  /// A padded 0 in a product, which is quicker, but turns an infinite weight into NaN.
  Multiplied,
};

/// Whether an element's value may be anything but that of the body at one point.
bool gathers_points(const ir::Statement& statement);

/// Appends statements that compute the definition, as gathers where it can be solved.
void append_definition(ir::Program& program, ir::Statement definition,
                       Padding padding = Padding::Filtered);

/// Appends a statement that sets every element of a new tensor to `value`.
void append_fill(ir::Program& program, int tensor, ir::ExprPtr value);

/// Where a definition's reducer combines colliding points in any grouping, and its target is
/// affine: appends statements that compute it with no scatter. Otherwise changes nothing, and gives
/// false.
bool append_as_gathers(ir::Program& program, ir::Statement definition, Padding padding);

}  // namespace ricci::diff
