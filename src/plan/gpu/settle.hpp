// What follows from the counts that a search has chosen.
#pragma once

#include "plan/gpu/stage_work.hpp"

namespace ricci::plan::gpu {

/// Sets the runs, the innermost loop and the totals.
void settle(Schedule& schedule, const Workload& work, const Machine& machine);

/// A kept index along which the copies of a thread meet `reduced` in a subscript, as x meets i in
/// N[x+i], so that they share loads; or -1.
int partner_of(const Use& use, const Schedule& schedule, int reduced);

/// The schedule of a nest's scores, in which each thread has the rows that it has in `root`.
Schedule schedule_of_scores(const Schedule& root, const Workload& scores, const Machine& machine);

}  // namespace ricci::plan::gpu
