#include "plan/codegen/rows/sort.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "ir/rewrite/edit.hpp"
#include "plan/loop/scalar/floats.hpp"
#include "plan/loop/scalar/operations.hpp"
#include "plan/passes/sizes.hpp"

namespace ricci::plan::rows {
namespace {

/// In integers alone, so that a device which flushes subnormals still orders them.
Value key_of_float(Value x) {
  const bool is_single = scalar::is_single(x);
  const std::int64_t all_but_sign = is_single ? std::numeric_limits<std::int32_t>::max()
                                              : std::numeric_limits<std::int64_t>::max();
  const std::int64_t infinity = all_but_sign >> scalar::fraction_bits(x)
                                                    << scalar::fraction_bits(x);
  const Value bits = scalar::to_bits(x);
  const Value magnitude = bits & all_but_sign;
  return select(magnitude > infinity, infinity + 1, select(bits < 0, -magnitude, magnitude));
}

Value key_of(Value stored, DType dtype) {
  if (dtype == DType::U32) return stored ^ std::numeric_limits<std::int32_t>::min();
  const Value x = decode(stored, dtype);
  if (is_float(dtype)) return key_of_float(x);
  return dtype == DType::Bool ? convert(x, Element::I32) : x;
}

Runs add_runs(Draft& draft, const Sorting& sorting, std::int64_t span) {
  Runs runs = {span, std::min(span, sorting.wanted), divide_up(sorting.rows.length, span)};
  if (runs.count == 1) return runs;
  const Dims shape = {sorting.rows.count() * runs.count * runs.kept + 1};
  runs.keys = add_tensor(draft.plan.tensors, "keys", sorting.key, shape);
  runs.positions = add_tensor(draft.plan.tensors, "positions", sorting.position, shape);
  return runs;
}

void finish(Writer& writer, const Sorting& sorting, const Runs& runs, const char* verb) {
  writer.finish(runs.count == 1 ? sorting.target.tensor : runs.positions,
                fmt::format("{} {} runs of {} in each of {} rows, and keeps {} of each", verb,
                            runs.count, runs.span, sorting.rows.count(), runs.kept));
}

}  // namespace

Value load_keys(Writer& writer, const Sorting& sorting, const Row& row, Value position, int lanes,
                Value mask) {
  const auto load = [&](const Operand& from) {
    return writer.load({from.tensor, writer.offset_of(from, row, position), from.step, lanes},
                       mask);
  };
  Value keys = key_of(load(sorting.source), sorting.source.dtype);
  keys = convert(sorting.descending ? ~keys : keys, stored_element(sorting.key));
  if (sorting.filter.tensor < 0) return keys;
  const std::int64_t last = ir::values_of(sorting.key).high;
  return select(decode(load(sorting.filter), DType::Bool), keys, last);
}

Value start_of(Writer& writer, const Runs& runs, const Run& run) {
  return (run.row * writer.size(runs.count) + run.number) * writer.size(runs.kept);
}

Value length_of(Writer& writer, const Sorting& sorting, const Runs& runs, Value number) {
  const Value left = writer.size(sorting.rows.length) - number * writer.size(runs.span);
  return max(min(left, writer.size(runs.kept)), 0);
}

RunOutput::RunOutput(Writer& writer, const Sorting& sorting, const Runs& runs, const Run& run)
    : writer_(writer),
      target_(sorting.target),
      runs_(runs),
      row_(writer.find_row(sorting.rows.shape, run.row)),
      start_(start_of(writer, runs, run)) {}

void RunOutput::store(Value place, Value keys, Value positions, Value mask) const {
  const int lanes = positions.lanes();
  if (runs_.count == 1) {
    const Value offset = writer_.offset_of(target_, row_, place);
    return writer_.store({target_.tensor, offset, target_.step, lanes},
                         convert(positions, Element::I64), mask);
  }
  writer_.store({runs_.keys, start_ + place, 1, lanes}, keys, mask);
  writer_.store({runs_.positions, start_ + place, 1, lanes}, positions, mask);
}

void add_sort(Draft& draft, const ir::Statement& statement, const ir::Sort& sort) {
  constexpr std::int64_t kLongRow = std::int64_t{1} << 30;
  std::vector<ir::ExprPtr> reads = {statement.body};
  if (statement.filter) reads.push_back(statement.filter);
  const auto [rows, operands] = find_rows(draft.plan.tensors, statement, sort.index, reads);
  const DType dtype = operands[1].dtype;
  // A filter needs a key above those of all values.
  const bool is_wide = size_of(dtype) == size_of(DType::I64) ||
                       (statement.filter && (dtype == DType::I32 || dtype == DType::U32));
  const Sorting sorting = {
      .rows = rows,
      .source = operands[1],
      .filter = statement.filter ? operands[2] : Operand{},
      .target = operands[0],
      .descending = sort.descending,
      .wanted = draft.plan.tensors[statement.target.tensor].layout.size() / rows.count(),
      .key = is_wide ? DType::I64 : DType::I32,
      .position = rows.length < kLongRow ? DType::I32 : DType::I64};

  Runs runs = add_runs(draft, sorting, draft.sorts.span(draft, sorting));
  Writer first(draft);
  draft.sorts.write_runs(draft, first, sorting, runs);
  finish(first, sorting, runs, "sorts");
  while (runs.count > 1) {
    const Runs merged = add_runs(draft, sorting, std::min(2 * runs.span, rows.length));
    Writer writer(draft);
    write_merge(draft, writer, sorting, runs, merged);
    finish(writer, sorting, merged, "merges into");
    runs = merged;
  }
}

}  // namespace ricci::plan::rows
