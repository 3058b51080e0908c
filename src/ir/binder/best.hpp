// (kmin) y[q,r] := d[q,n]^2 (r in 0:10)
//
// becomes
//
// keys[q,n] := d[q,n]^2;  order := the first 10 places of a sort of keys;  y[q,r] :=
// keys[q,order[q,r]]
#pragma once

#include "ir/binder/reduction.hpp"

namespace ricci::ir::binder {

/// For a statement that has its body, its filter and its target, but no finaliser yet. Leaves it
/// with one point for each element.
void keep_best(Context& context, const Reduction& reduction);

}  // namespace ricci::ir::binder
