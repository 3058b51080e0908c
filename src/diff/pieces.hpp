// y[i] := tanh(x[i] + x[i+1] + ... + x[i+99])
//
// becomes
//
// piece[i] := x[i] + x[i+1] + ... + x[i+99];  y[i] := tanh(piece[i])
//
// The gradient of each read holds all that its slope depends on. So without pieces the gradient of
// a long expression would grow as the square of its length.
#pragma once

#include "ir/program.hpp"

namespace ricci::diff {

/// Appends the definition of `body`, which names at most `kMaxRank` indices, and gives its read.
ir::ExprPtr add_piece(ir::Program& program, const ir::Statement& whole, const ir::ExprPtr& body);

/// Appends the definitions of the pieces, if the body is long, and gives the body that reads them.
ir::ExprPtr cut_into_pieces(ir::Program& program, const ir::Statement& definition);

}  // namespace ricci::diff
