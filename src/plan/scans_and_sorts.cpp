#include "plan/scans_and_sorts.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/check.hpp"
#include "ir/rewrite/edit.hpp"
#include "plan/cpu/vector_rows.hpp"
#include "plan/gpu/group_rows.hpp"

namespace ricci::plan::rows {
namespace {

/// Leaves room for runs that are not full, and for a group that hangs over the end.
bool is_short(const ir::TensorInfo& tensor) {
  constexpr std::int64_t kShort = std::int64_t{1} << 28;
  const Span span = span_of(tensor.layout);
  return tensor.layout.size() < kShort && span.end - span.begin < kShort;
}

/// Whether each element of a row has a cache line of its own, which it shares with other rows.
bool runs_against_memory(const Draft& draft, const ir::Statement& statement, int index) {
  constexpr std::int64_t kLineBytes = 64;
  constexpr std::int64_t kLinesThatStay = 32;
  const auto [rows, operands] =
      find_rows(draft.plan.tensors, statement, index, {&statement.body, 1});
  const Operand& source = operands.back();
  const auto is_near = [&](std::int64_t stride) {
    return std::abs(stride) * size_of(source.dtype) < kLineBytes;
  };
  return rows.count() > 1 && rows.length > kLinesThatStay &&
         rows.count() * rows.length > draft.target.l1_bytes && !is_near(source.step) &&
         std::ranges::any_of(source.strides, is_near);
}

/// Starts the plan with a transposed copy, whose rows are dense, and gives a read of that.
ir::ExprPtr transpose_first(Draft& draft, const ir::Statement& statement, int index,
                            Describe describe) {
  ir::Statement copy = {.indices = statement.indices, .target = {}, .body = statement.body};
  std::vector<int> order = ir::members(all_indices(statement) & ~ir::only(index));
  order.push_back(index);
  Dims shape;
  for (const int each : order) {
    shape.push_back(copy.indices[each].extent);
    copy.target.subscripts.push_back({ir::Affine::of(each)});
  }
  std::vector<ir::TensorInfo> tensors = draft.plan.tensors;
  copy.target.tensor = add_tensor(tensors, "rows", statement.body->dtype, shape);
  draft.plan = plan::make_plan({tensors, {copy}, {copy.target.tensor}, {}}, draft.target, describe);
  return element_at(tensors, copy.target);
}

}  // namespace

bool is_scan_or_sort(const ir::Program& program) {
  return std::ranges::any_of(program.statements, ir::is_scan_or_sort);
}

Plan make_plan(const ir::Program& program, const Target& target, Describe describe) {
  ensure(program.statements.size() == 1, "a scan or a sort is the only statement of its program");
  ir::Statement statement = program.statements.front();
  const bool has_short_offsets = target.is_gpu() && std::ranges::all_of(program.tensors, is_short);
  const ScanKernels scans = target.is_gpu() ? ScanKernels{chunk_on_gpu, write_scan_for_gpu}
                                            : ScanKernels{chunk_on_cpu, write_scan_for_cpu};
  const SortKernels sorts = target.is_gpu() ? SortKernels{span_on_gpu, write_runs_for_gpu}
                                            : SortKernels{span_on_cpu, write_runs_for_cpu};
  Draft draft{
      {program.tensors}, target, scans, sorts, has_short_offsets ? Element::I32 : Element::I64};
  if (program.tensors[statement.target.tensor].layout.size() > 0) {
    if (statement.scan()) add_scan(draft, statement, *statement.scan());
    if (const ir::Sort* sort = statement.sort()) {
      if (runs_against_memory(draft, statement, sort->index))
        statement.body = transpose_first(draft, statement, sort->index, describe);
      add_sort(draft, statement, *sort);
    }
  }
  if (describe == Describe::No) draft.plan.description.clear();
  return std::move(draft.plan);
}

}  // namespace ricci::plan::rows
