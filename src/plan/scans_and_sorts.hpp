// Plans for the statements that work along rows: scans and sorts.
#pragma once

#include "plan/plan.hpp"

namespace ricci::plan::rows {

bool is_scan_or_sort(const ir::Program& program);

Plan make_plan(const ir::Program& program, const Target& target, Describe describe);

}  // namespace ricci::plan::rows
