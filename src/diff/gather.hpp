// y[2i + a] := x[i] * w[a]      with four values of a
//
// becomes, with a = 2t + r and q = i + t,
//
// y[2q + r] = x[pad(q - t)] * w[2t + r]
//
// in which no two settings of q and r meet, and t is reduced.
#pragma once

#include "diff/definitions.hpp"

namespace ricci::diff {

/// For a definition whose target is affine, with no edge but Pad. Gives false if it would take too
/// many statements.
bool append_solved(ir::Program& program, const ir::Statement& definition, Padding padding);

}  // namespace ricci::diff
