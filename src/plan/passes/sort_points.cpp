// A merge sort. Each pass merges several runs: a key goes where as many keys of those runs are
// less.
//
// rank[n] := count_less(run r, keys[n]) |> _ + start of the runs;  merged[rank[n]] = keys[n]
#include "plan/passes/sort_points.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "plan/passes/edit.hpp"
#include "plan/passes/sizes.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;
using ir::Op;

ExprPtr integer(std::int64_t value) { return ir::constant(value, DType::I64); }

int merge_runs(ir::Program& program, int keys, std::int64_t length, std::int64_t runs) {
  const ir::TensorInfo source = program.tensors[keys];
  const ExprPtr key = ir::read({keys, {{ir::Affine::of(0)}}}, DType::I64);
  const ExprPtr start = ir::apply(Op::BitAnd, {ir::index(0), integer(-length * runs)});
  const ExprPtr run =
      ir::apply(Op::Add, {start, ir::apply(Op::Mul, {ir::index(1), integer(length)})});

  ir::Statement rank = over_whole(
      program.tensors,
      add_tensor(program.tensors, source.name + ".rank", DType::I64, source.layout.shape));
  ir::Statement move = rank;
  rank.indices.push_back({"run", runs});
  rank.body = count_less(keys, run, length, key);
  rank.finaliser = ir::apply(Op::Add, {ir::reduced(DType::I64), start});
  rank.write = move.write = ir::Write::Replace;

  const int merged = add_tensor(program.tensors, source.name, DType::I64, source.layout.shape);
  move.target = {merged, {{{}, element_at(program.tensors, rank.target)}}};
  move.body = key;
  move.kind = ir::Scatter{};
  program.statements.push_back(std::move(rank));
  program.statements.push_back(std::move(move));
  return merged;
}

}  // namespace

ExprPtr count_less(int keys, const ExprPtr& first, std::int64_t length, const ExprPtr& key) {
  const ExprPtr beyond = integer(std::numeric_limits<std::int64_t>::max());
  ExprPtr count = integer(0);
  const auto advance = [&](std::int64_t step) {
    const ExprPtr place =
        ir::apply(Op::Add, {ir::apply(Op::Add, {first, count}), integer(step - 1)});
    const ExprPtr other = ir::read({keys, {{{}, place, ir::Edge::Pad}}}, DType::I64, beyond);
    const ExprPtr gain =
        ir::apply(Op::Select, {ir::apply(Op::Less, {other, key}), integer(step), integer(0)});
    count = ir::apply(Op::Add, {count, gain});
  };
  for (std::int64_t step = length / 2; step > 0; step /= 2) advance(step);
  advance(1);
  return count;
}

int append_sort(ir::Program& program, int keys, const Target& target) {
  // Runs of one key need no search, so the first pass can take many.
  const std::int64_t first_runs = target.group.is_tiny ? 4 : 128;
  const std::int64_t later_runs = target.group.is_tiny ? 4 : 8;
  const auto all = static_cast<std::int64_t>(
      std::bit_ceil(static_cast<std::uint64_t>(program.tensors[keys].layout.size())));
  for (std::int64_t length = 1; length < all;) {
    const std::int64_t runs = std::min(length == 1 ? first_runs : later_runs, all / length);
    keys = merge_runs(program, keys, length, runs);
    length *= runs;
  }
  return keys;
}

}  // namespace ricci::plan
