// (argmax) y := x[n]      with a long n
//
// becomes
//
// (max) top[c] := x[256c + r];  (argmax) best := top[c];  (argmax) y := x[256 best + r] |> _ + 256
// best
//
// Threads then share the one pass over x, and it keeps no positions.
#include <algorithm>
#include <bit>
#include <cmath>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"
#include "plan/passes/sizes.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;
using ir::Op;
using ir::Statement;

bool is_worth_splitting(const ir::Program& program, const Statement& statement,
                        const Target& target) {
  const ir::IndexSet reduced = reduced_indices(statement);
  const double rows = count_points(statement, kept_indices(statement));
  if (!ir::finds_position(statement.reducer) || statement.filter || !std::has_single_bit(reduced) ||
      statement.body->type == DType::Bool || std::popcount(kept_indices(statement)) >= kMaxRank ||
      std::ssize(statement.indices) == ir::kMostIndices ||
      count_points(statement, reduced) < static_cast<double>(target.l1_bytes) / 2) {
    return false;
  }
  // The last step gathers, so a table that could be held would have to be stored.
  return rows < 2 * target.cores || (statement.body->op == Op::Read &&
                                     program.tensors[statement.body->access.tensor].argument >= 0);
}

void split(ir::Program& program, Statement statement) {
  const int index = std::countr_zero(reduced_indices(statement));
  const int chunk = static_cast<int>(statement.indices.size());
  const std::int64_t terms = statement.indices[index].extent;
  const auto length = static_cast<std::int64_t>(
      std::bit_ceil(static_cast<std::uint64_t>(std::sqrt(static_cast<double>(terms)))));
  const ir::IndexSet kept = kept_indices(statement);
  const std::string name = program.tensors[statement.target.tensor].name;

  Statement chunks = {.indices = statement.indices, .target = {}, .body = statement.body};
  chunks.indices.push_back({"chunk", divide_up(terms, length)});
  chunks.reducer = statement.reducer == ir::Reducer::ArgMax ? ir::Reducer::Max : ir::Reducer::Min;
  Dims shape;
  for (const int each : ir::members(kept | ir::only(chunk))) {
    chunks.target.subscripts.push_back({ir::Affine::of(each)});
    shape.push_back(chunks.indices[each].extent);
  }
  chunks.target.tensor = add_tensor(program.tensors, name + ".top", statement.body->type, shape);
  const auto add_chunks = [&](std::int64_t first, std::int64_t count, std::int64_t each) {
    if (count == 0 || each == 0) return;
    ir::Substitution point = ir::keep_indices(chunks.indices.size());
    point[chunk].constant = first;
    point[index] = point[index] + point[chunk] * length;
    Statement some = substitute(chunks, point);
    some.indices[chunk].extent = count;
    some.indices[index].extent = each;
    program.statements.push_back(with_indices(some, looped_indices(some)));
  };
  add_chunks(0, terms / length, length);
  add_chunks(terms / length, 1, terms % length);

  Part best = extract_part(program.tensors, chunks,
                           {.name = name + ".best",
                            .body = element_at(program.tensors, chunks.target),
                            .kept = kept,
                            .reduced = ir::only(chunk),
                            .reducer = statement.reducer});
  program.tensors[best.statement.target.tensor].dtype = DType::I64;
  program.statements.push_back(std::move(best.statement));

  const ExprPtr start =
      ir::apply(Op::Mul, {ir::read(best.value->access, DType::I64), ir::known(length, DType::I64)});
  std::vector<ExprPtr> values(statement.indices.size());
  values[index] = ir::apply(
      Op::Min, {ir::apply(Op::Add, {start, ir::index(index)}), ir::known(terms - 1, DType::I64)});
  statement.body = with_values(statement.body, values);
  statement.indices[index].extent = length;
  statement.finaliser =
      ir::finalise(statement.finaliser, ir::apply(Op::Add, {ir::reduced(DType::I64), start}));
  program.statements.push_back(share_common(std::move(statement)));
}

}  // namespace

ir::Program split_positions(ir::Program program, const Target& target) {
  if (target.is_gpu()) return program;
  expand_each(program, [&](Statement statement) {
    if (is_worth_splitting(program, statement, target)) return split(program, std::move(statement));
    program.statements.push_back(std::move(statement));
  });
  return program;
}

}  // namespace ricci::plan
