#include "plan/rows/plan.hpp"

#include <algorithm>

#include "core/check.hpp"
#include "plan/rows/scan.hpp"
#include "plan/rows/sort.hpp"

namespace ricci::plan::rows {
namespace {

/// Leaves room for runs that are not full, and for a group that hangs over the end.
bool is_short(const ir::TensorInfo& tensor) {
  constexpr std::int64_t kShort = std::int64_t{1} << 28;
  const Span span = span_of(tensor.layout);
  return tensor.layout.size() < kShort && span.end - span.begin < kShort;
}

}  // namespace

bool is_scan_or_sort(const ir::Program& program) {
  return std::ranges::any_of(program.statements, [](const ir::Statement& statement) {
    return statement.scan || statement.sort;
  });
}

Plan make_plan(const ir::Program& program, const Target& target, Describe describe) {
  ensure(program.statements.size() == 1, "a scan or a sort is the only statement of its program");
  const ir::Statement& statement = program.statements.front();
  const bool has_short_offsets = target.is_gpu() && std::ranges::all_of(program.tensors, is_short);
  Draft draft{{program.tensors}, target, has_short_offsets ? Element::I32 : Element::I64};
  if (program.tensors[statement.target.tensor].layout.size() > 0) {
    if (statement.scan) add_scan(draft, statement, *statement.scan);
    if (statement.sort) add_sort(draft, statement, *statement.sort);
  }
  if (describe == Describe::No) draft.plan.description.clear();
  return std::move(draft.plan);
}

}  // namespace ricci::plan::rows
