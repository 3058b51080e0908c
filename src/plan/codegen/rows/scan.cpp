#include "plan/codegen/rows/scan.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <utility>

#include "ir/rewrite/edit.hpp"
#include "ir/rewrite/rewrite.hpp"
#include "plan/loop/scalar/operations.hpp"
#include "plan/passes/sizes.hpp"

namespace ricci::plan::rows {
namespace {

Stretch stretch_at(Writer& writer, const ScanPass& pass, const Operand& operand, const Site& site) {
  return {operand.tensor, writer.offset_of(operand, site.row, site.position),
          pass.runs_across ? operand.strides.back() : operand.step, site.lanes};
}

/// New tensors for `length` states of each row, laid out to suit the pass.
std::vector<Operand> add_states(Draft& draft, const ScanPass& pass, const std::string& name,
                                std::int64_t length) {
  const std::int64_t count = pass.rows.count();
  Operand operand = {.dtype = pass.monoid.dtype(),
                     .step = pass.runs_across ? count : 1,
                     .strides = dense_layout(pass.rows.shape).strides};
  for (std::int64_t& stride : operand.strides) stride *= pass.runs_across ? 1 : length;
  std::vector<Operand> states;
  for (int part = 0; part < pass.monoid.parts(); ++part) {
    operand.tensor = add_tensor(draft.plan.tensors, name, operand.dtype, {count * length});
    states.push_back(operand);
  }
  return states;
}

void add_kernel(Draft& draft, const ScanPass& pass) {
  Writer writer(draft);
  draft.scans.write(draft, writer, pass);
  writer.finish(pass.outputs.front().tensor,
                fmt::format("{} {} chunks of {} in each of {} rows, {} them",
                            pass.gives_totals ? "reduces" : "scans", pass.chunks, pass.chunk,
                            pass.rows.count(), pass.runs_across ? "across" : "along"));
}

void add_passes(Draft& draft, ScanPass pass) {
  pass.chunk = draft.scans.chunk(draft, pass);
  pass.chunks = divide_up(pass.rows.length, pass.chunk);
  if (pass.chunks > 1) {
    // Nothing comes after the last chunk, so it needs no total.
    ScanPass totals = pass;
    totals.chunks = pass.chunks - 1;
    totals.gives_totals = true;
    totals.outputs = add_states(draft, pass, "totals", totals.chunks);
    add_kernel(draft, totals);
    pass.carries = totals.outputs;
    if (totals.chunks > 1) {
      pass.carries = add_states(draft, pass, "carries", totals.chunks);
      add_passes(draft, {.monoid = pass.monoid,
                         .rows = {pass.rows.shape, totals.chunks},
                         .inputs = totals.outputs,
                         .outputs = pass.carries,
                         .is_of_states = true,
                         .runs_across = pass.runs_across});
    }
  }
  if (!draft.target.is_gpu() && !pass.is_of_states) pass.monoid = pass.monoid.unscaled();
  add_kernel(draft, pass);
}

}  // namespace

State load_state(Writer& writer, const ScanPass& pass, const Site& site) {
  State values;
  for (const Operand& input : pass.inputs) {
    Value mask = site.mask;
    if (!pass.is_of_states && !values.empty()) {
      // A row's first element has no factor.
      mask = mask & (writer.lanes_from(site.position, pass.runs_across ? 1 : site.lanes) > 0);
    }
    values.push_back(decode(writer.load(stretch_at(writer, pass, input, site), mask), input.dtype));
  }
  return pass.is_of_states ? values : pass.monoid.lift(values);
}

void store_state(Writer& writer, const ScanPass& pass, const Site& site, const State& state) {
  const bool keeps_state = pass.is_of_states || pass.gives_totals;
  for (std::size_t n = 0; n < pass.outputs.size(); ++n) {
    const Operand& output = pass.outputs[n];
    const Value value = keeps_state ? state[n] : encode(pass.monoid.result(state), output.dtype);
    writer.store(stretch_at(writer, pass, output, site), value, site.mask);
  }
}

State load_carry(Writer& writer, const ScanPass& pass, const Site& site) {
  State identity = pass.monoid.identity(writer.builder(), site.lanes);
  if (pass.carries.empty()) return identity;
  const Value has_carry = site.position > 0;
  const Site before = {site.row, site.position - 1, site.lanes,
                       site.mask ? site.mask & has_carry : has_carry};
  State carry;
  for (const Operand& part : pass.carries) {
    carry.push_back(writer.load(stretch_at(writer, pass, part, before), before.mask));
  }
  return choose(has_carry, pass.monoid.resume(carry), identity);
}

void add_scan(Draft& draft, ir::Statement statement, Scan scan) {
  constexpr std::int64_t kFewestColumns = 4;
  if (scan.is_reversed) {
    ir::Substitution mirror = ir::keep_indices(statement.indices.size());
    mirror[scan.index] = {{{scan.index, -1}}, statement.indices[scan.index].extent - 1};
    statement = substitute(std::move(statement), mirror);
    scan.term = substitute(scan.term, mirror);
    scan.factor = substitute(scan.factor, mirror);
  }
  std::vector<ir::ExprPtr> reads = {scan.term};
  if (scan.factor) reads.push_back(scan.factor);
  const auto [rows, operands] = find_rows(draft.plan.tensors, statement, scan.index, reads);
  const Operand& target = operands.front();
  const bool runs_across =
      rows.columns() >= kFewestColumns && std::abs(target.strides.back()) <= std::abs(target.step);
  add_passes(draft, {.monoid = Monoid(scan, draft.target),
                     .rows = rows,
                     .inputs = {operands.begin() + 1, operands.end()},
                     .outputs = {target},
                     .runs_across = runs_across});
}

}  // namespace ricci::plan::rows
