// Random draws. The element's position is written out here, so that later passes see only
// arithmetic, and no rewrite of the statement can change a draw.
//
//   y[i,j] := uniform(key)   →   f32(bitand(shr(philox(key, 5 * i + j), 40), 2^24 - 1)) * 2^-24
#pragma once

#include "ir/binder/context.hpp"

namespace ricci::ir::binder {

/// Whether `node` is a call of `uniform` or `normal`.
bool is_draw(const Node& node);

/// The first draw in the statement's expression or filter, or in its finalisers; else null.
const Node* draw_in_body(const notation::Statement& text);
const Node* draw_in_finalisers(const notation::Statement& text);

/// The value of the draw `call`, of the default float.
ExprPtr lower_draw(const Context& context, const Node& call, const ExprPtr& key);

/// The row-major position of the element that `target` addresses.
ExprPtr position_in(const Scope& scope, const Access& target);

/// Whether the indices that a finaliser may use tell which element it is at.
bool finaliser_knows_element(const Context& context);

/// Stands for the position in any other finaliser, until `separate_finaliser`.
ExprPtr pending_position();
bool has_pending_position(const ExprPtr& expr);

/// Adds the statement's reduction to the program, and leaves its finaliser as a statement of its
/// own, over the elements of the target.
void separate_finaliser(Context& context);

}  // namespace ricci::ir::binder
