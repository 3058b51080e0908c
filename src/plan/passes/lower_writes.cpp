// (mean) y[2i] += x[i,j] if x[i,j] > 0
//
// becomes
//
// count[i] := x[i,j] > 0
// y[2i] = x[i,j] if x[i,j] > 0 |> count[i] != 0 ? y[2i] + _ / count[i] : y[2i]
#include <bit>
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/lower_ragged.hpp"
#include "plan/passes/passes.hpp"
#include "plan/passes/ragged.hpp"
#include "plan/passes/sizes.hpp"
#include "plan/passes/targets.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;
using ir::Op;
using ir::Reducer;
using ir::Statement;
using ir::Write;

ExprPtr value_of_no_points(const Statement& statement) {
  return identity_of(statement.reducer, statement.body->type);
}

void add_map(ir::Program& program, Statement statement, ExprPtr value) {
  statement.body = std::move(value);
  statement.filter = statement.finaliser = nullptr;
  statement.reducer = Reducer::Sum;
  statement.write = Write::Replace;
  program.statements.push_back(with_indices(statement, kept_indices(statement)));
}

void fill_gaps(ir::Program& program, const Statement& statement) {
  const Statement fill = over_elements(program.tensors, statement);
  add_map(program, fill, ir::finalise(fill.finaliser, value_of_no_points(statement)));
}

bool needs_passing_point(const Statement& statement) {
  return statement.filter && statement.write != Write::Define && !statement.addresses_all;
}

void lower_map(ir::Program& program, const Statement& statement) {
  ExprPtr value = statement.body;
  const ExprPtr addressed = needs_passing_point(statement) ? statement.filter : nullptr;
  if (ir::finds_position(statement.reducer)) {
    value = value_of_no_points(statement);
  } else if (statement.filter && !addressed) {
    value = ir::apply(Op::Select, {statement.filter, value, value_of_no_points(statement)});
  }
  value = ir::finalise(statement.finaliser, value);
  add_map(program, statement, stored_value(program.tensors, statement, value, addressed));
}

ExprPtr count_passing(ir::Program& program, const Statement& statement, const Target& target) {
  const bool narrows = !ragged_ranges(statement).empty();
  Part count = extract_part(
      program.tensors, statement,
      {.name = program.tensors[statement.target.tensor].name + ".count",
       .body = narrows ? ir::constant(true, DType::I64) : ir::cast(statement.filter, DType::I64),
       .filter = narrows ? statement.filter : nullptr,
       .kept = kept_indices(statement),
       .reduced = reduced_indices(statement)});
  append_reduction(program, std::move(count.statement), target);
  return count.value;
}

void lower_reduction(ir::Program& program, Statement statement, const Target& target) {
  statement = bound_owner(program, std::move(statement), target);
  const DType type = value_of_no_points(statement)->type;
  const bool is_mean = statement.reducer == Reducer::Mean;
  const bool counts = needs_passing_point(statement) || (is_mean && statement.filter);
  const ExprPtr count = counts ? count_passing(program, statement, target) : nullptr;

  ExprPtr value = ir::reduced(type);
  const bool picks_elements =
      statement.filter && (ir::indices_of(statement.filter) & reduced_indices(statement)) == 0;
  if (picks_elements && !counts && !ir::finds_position(statement.reducer)) {
    value = ir::apply(Op::Select, {std::exchange(statement.filter, nullptr), value,
                                   value_of_no_points(statement)});
  }
  if (is_mean) {
    const double points = count_points(statement, reduced_indices(statement));
    value = ir::apply(Op::Div, {value, count ? ir::cast(count, type) : ir::known(points, type)});
    statement.reducer = Reducer::Sum;
  }
  ExprPtr addressed;
  if (needs_passing_point(statement)) {
    addressed = ir::apply(Op::NotEqual, {count, ir::constant(false, DType::I64)});
  }
  value =
      stored_value(program.tensors, statement, ir::finalise(statement.finaliser, value), addressed);
  statement.finaliser = value->op == Op::Reduced ? nullptr : value;
  statement.write = Write::Replace;
  append_reduction(program, std::move(statement), target);
}

/// Whether a logsumexp reads a tensor twice for less than rescaling a running sum costs: along rows
/// of an argument that stay in the first cache, or down the columns of a table that stays in the
/// last.
bool is_cheap_to_read_twice(const ir::Program& program, const Statement& statement,
                            const Target& target) {
  constexpr double kLongRow = 256;
  const ir::Expr& body = *statement.body;
  if (statement.reducer != Reducer::LogSumExp || target.is_gpu() || statement.filter ||
      statement.recurs() || body.op != Op::Read || !is_affine(body.access) ||
      body.access.subscripts.empty() || std::popcount(kept_indices(statement)) > kMaxRank) {
    return false;
  }
  const ir::TensorInfo& source = program.tensors[body.access.tensor];
  const ir::Affine& last = body.access.subscripts.back().affine;
  const double terms = count_points(statement, reduced_indices(statement));
  if (source.layout.strides.back() != 1 || last.terms.size() != 1 || terms < kLongRow) return false;
  if ((indices_of(last) & kept_indices(statement)) != 0) {
    return (source.argument >= 0 || program.is_linked) &&
           bytes_of(source) > static_cast<double>(target.l2_bytes) &&
           4 * bytes_of(source) <= static_cast<double>(target.l3_bytes);
  }
  return (source.argument >= 0 || program.is_linked) &&
         indices_of(last) == reduced_indices(statement) &&
         terms * size_of(source.dtype) <= static_cast<double>(target.l1_bytes);
}

/// The greatest term first, and then a plain sum.
void split_log_sum_exp(ir::Program& program, Statement& statement) {
  const ExprPtr greatest = ir::reduced(statement.body->type);
  Part top = extract_part(program.tensors, statement,
                          {.name = program.tensors[statement.target.tensor].name + ".top",
                           .body = statement.body,
                           .kept = kept_indices(statement),
                           .reduced = reduced_indices(statement),
                           .reducer = Reducer::Max});
  top.statement.finaliser = ir::apply(Op::Select, {ir::apply(Op::IsFinite, {greatest}), greatest,
                                                   ir::constant(0.0, greatest->type)});
  program.statements.push_back(std::move(top.statement));
  statement.reducer = Reducer::Sum;
  statement.body = ir::apply(Op::Exp, {ir::apply(Op::Sub, {statement.body, top.value})});
  const ExprPtr sum = ir::reduced(greatest->type);
  statement.finaliser =
      ir::finalise(statement.finaliser, ir::apply(Op::Add, {top.value, ir::apply(Op::Log, {sum})}));
}

void lower_empty(ir::Program& program, const Statement& statement) {
  if (statement.write == Write::Define) return fill_gaps(program, statement);
  if (!statement.addresses_all || count_points(statement, kept_indices(statement)) == 0) return;
  const ExprPtr value = ir::finalise(statement.finaliser, value_of_no_points(statement));
  add_map(program, statement, stored_value(program.tensors, statement, value, nullptr));
}

/// Whether `next` leaves nothing of what `fill` wrote, as the phases of a strided scatter may.
bool covers(const ir::Program& program, const Statement& next, const Statement& fill) {
  const int tensor = next.target.tensor;
  return tensor == fill.target.tensor && program.tensors[tensor].argument < 0 && !fill.check() &&
         !next.scatters() && is_affine(next.target) &&
         count_points(next, kept_indices(next)) ==
             static_cast<double>(program.tensors[tensor].layout.size()) &&
         !reads_target(program.tensors, next);
}

/// A scatter that sorts its points writes every element anyway, and so need not add to zeros.
void absorb_zeros(ir::Program& program, const Target& target) {
  for (Statement& next : std::exchange(program.statements, {})) {
    const Statement* fill = program.statements.empty() ? nullptr : &program.statements.back();
    if (fill != nullptr && fill->target.tensor == next.target.tensor &&
        defines_all(program, *fill) && is_constant(fill->body, 0) && next.scatters() &&
        next.write == Write::Add && next.reducer == Reducer::Sum && !next.finaliser &&
        !target.is_gpu() && sorts_points(program, next, target) &&
        !reads_target(program.tensors, next)) {
      program.statements.pop_back();
      next.write = Write::Define;
    }
    program.statements.push_back(std::move(next));
  }
}

}  // namespace

void lower_write(ir::Program& program, Statement statement, const Target& target) {
  const std::int64_t elements = program.tensors[statement.target.tensor].layout.size();
  if (elements == 0) return;
  if (count_points(statement, all_indices(statement)) == 0) return lower_empty(program, statement);

  // An index with one value is that value. The binder's facts about the statement still hold.
  statement = with_indices(statement, looped_indices(statement));
  if (statement.scatters()) return lower_scatter(program, statement, target);
  if (statement.write == Write::Define &&
      count_points(statement, kept_indices(statement)) < static_cast<double>(elements)) {
    fill_gaps(program, statement);
  }
  if (is_cheap_to_read_twice(program, statement, target)) split_log_sum_exp(program, statement);
  if (reduces(statement)) return lower_reduction(program, std::move(statement), target);
  lower_map(program, statement);
}

ir::Program lower_writes(ir::Program program, const Target& target) {
  absorb_zeros(program, target);
  expand_each(program,
              [&](Statement statement) { lower_write(program, std::move(statement), target); });
  for (Statement& statement : std::exchange(program.statements, {})) {
    if (!program.statements.empty() && covers(program, statement, program.statements.back()))
      program.statements.pop_back();
    program.statements.push_back(share_common(std::move(statement)));
  }
  return program;
}

}  // namespace ricci::plan
