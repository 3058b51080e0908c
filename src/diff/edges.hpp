// y[mod(i+a)] := x[i] * w[a]
//
// becomes
//
// W[i+a] := x[i] * w[a];  y[u] := W[pad(u + n*p)]
#pragma once

#include "diff/definitions.hpp"

namespace ricci::diff {

/// Whether the target has Clamp, Mod or Reflect.
bool has_folded_edge(const ir::Statement& definition);

/// Scatters along a widened axis, and folds that onto the target's. May fail half way.
bool append_folded(ir::Program& program, const ir::Statement& definition, Padding padding);

}  // namespace ricci::diff
