// t[o,i] := x[c,i+a] * w[o,c,a];  y[o,i] := t[o,i+1]
//
// The first has its lanes along o. If t is stored with o innermost, whole vectors go to it, and the
// second transposes them.
#pragma once

#include <optional>
#include <span>

#include "plan/cpu/nest.hpp"

namespace ricci::plan {

/// The program with each stored intermediate laid out for the reduction in `nests` that would
/// scatter its lanes to it. Absent if none would.
std::optional<ir::Program> lay_out_for_lanes(const ir::Program& program,
                                             std::span<const Nest> nests);

}  // namespace ricci::plan
