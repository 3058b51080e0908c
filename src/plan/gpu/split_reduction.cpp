#include "plan/gpu/split_reduction.hpp"

#include <map>
#include <string>
#include <utility>

#include "ir/rewrite/edit.hpp"
#include "ir/rewrite/rewrite.hpp"
#include "plan/gpu/running_maximum.hpp"

namespace ricci::plan::gpu {
namespace {

using ir::ExprPtr;
using ir::Op;
using ir::Statement;

class Splitter {
 public:
  Splitter(Nest& nest, std::vector<ir::TensorInfo>& tensors, std::int64_t count)
      : nest_(nest),
        root_(nest.stages[0]),
        tensors_(tensors),
        kept_(kept_indices(root_.statement)),
        name_(tensors[root_.statement.target.tensor].name) {
    nest.part = static_cast<int>(root_.statement.indices.size());
    root_.statement.indices.push_back({"part", count});
    root_.box.push_back(1);
    root_.schedule.spreads.emplace_back();
    root_.schedule.order.push_back(nest.part);
  }

  ir::Program run() {
    Statement& statement = root_.statement;
    Statement join = statement;
    join.filter = nullptr;
    join.finaliser = nest_.finaliser;
    statement.finaliser = nullptr;
    statement.kind = ir::MapReduce{};
    const DType type = statement.body->type;
    if (ir::finds_position(statement.reducer)) {
      join.body = element_at(tensors_, add_parts(".winners", type, nest_.winners, kept_));
      ir::Access position = add_parts(".parts", DType::I64, statement.target, kept_);
      position.subscripts[0] = {{}, ir::reduced(DType::I64)};
      join.finaliser = ir::finalise(join.finaliser, element_at(tensors_, position));
    } else {
      join.body = element_at(tensors_, add_parts(".parts", type, statement.target, kept_));
    }
    if (nest_.running) join = join_rows(*nest_.running, std::move(join));
    add_result(std::move(join), kept_ | ir::only(nest_.part));
    joins_.tensors = tensors_;
    return drop_unused(std::move(joins_));
  }

 private:
  /// A tensor with a row for each part. It has one axis for all of `indices`, of which there may be
  /// more than a tensor has axes. The nest numbers it otherwise than the program does.
  ir::Access add_parts(const char* suffix, DType dtype, ir::Access& in_nest, ir::IndexSet indices,
                       int layers = 1) {
    const std::vector<ir::Index>& all = root_.statement.indices;
    ir::Affine element;
    std::int64_t elements = 1;
    for (const int index : root_.schedule.order) {
      if (!ir::contains(indices, index)) continue;
      element = element + ir::Affine::of(index) * elements;
      elements *= all[index].extent;
    }
    const int tensor =
        add_tensor(tensors_, name_ + suffix, dtype, {layers * all[nest_.part].extent, elements});
    in_nest = {static_cast<int>(nest_.tensors.size()),
               {{ir::Affine::of(nest_.part) * layers}, {element}}};
    nest_.tensors.push_back(tensors_[tensor]);
    return {tensor, in_nest.subscripts};
  }

  void add_result(Statement statement, ir::IndexSet indices) {
    joins_.results.push_back(statement.target.tensor);
    joins_.statements.push_back(with_indices(std::move(statement), indices));
  }

  /// Each part has summed its exponentials less its own maximum, and is scaled to the row's.
  Statement join_rows(RunningMaximum& running, Statement join) {
    const ir::IndexSet rows = kept_ & ~ir::only(running.columns);
    const DType type = join.body->type;
    const std::vector<Statement> row_results = std::exchange(running.row_results, {});
    ir::Access in_nest;
    ir::Access in_program = add_parts(".rows", type, in_nest, rows, 3);
    const auto at_row = [&](int tensor) {
      ir::Access access = {tensor, {}};
      for (const int index : ir::members(rows))
        access.subscripts.push_back({ir::Affine::of(index)});
      return access;
    };
    const auto stored = [&](int number) {
      running.row_results.push_back(
          {.indices = join.indices,
           .target = in_nest,
           .body = ir::cast(element_at(nest_.tensors, at_row(number)), type)});
      ExprPtr read = element_at(tensors_, in_program);
      ++in_nest.subscripts[0].affine.constant;
      ++in_program.subscripts[0].affine.constant;
      return read;
    };
    std::map<int, ExprPtr> joined;
    const auto reduce = [&](int number, ir::Reducer reducer, ExprPtr body) {
      const ir::TensorInfo& own = nest_.tensors[number];
      const ir::Access target = at_row(add_tensor(tensors_, own.name, own.dtype, own.layout.shape));
      joins_.statements.push_back(ir::with_indices(
          {.indices = join.indices, .target = target, .reducer = reducer, .body = std::move(body)},
          rows | ir::only(nest_.part)));
      return joined[number] = element_at(tensors_, target);
    };
    const ExprPtr own_peak = stored(running.peak);
    const ExprPtr peak = reduce(running.peak, ir::Reducer::Max, own_peak);
    const ExprPtr decay =
        ir::apply(Op::Exp, {ir::apply(Op::Sub, {nearest_finite(own_peak), nearest_finite(peak)})});
    reduce(running.mass, ir::Reducer::Sum, ir::apply(Op::Mul, {stored(running.mass), decay}));
    reduce(running.seen, ir::Reducer::Any, ir::cast(stored(running.seen), DType::Bool));

    const auto from_joined = [&](const ExprPtr&, const ExprPtr& node) {
      const auto found = joined.find(node->access.tensor);
      return found == joined.end() ? node : found->second;
    };
    for (const Statement& result : row_results) add_result(rewrite(result, from_joined), rows);
    join.finaliser = rewrite(join.finaliser, from_joined);
    join.body = ir::apply(Op::Mul, {join.body, decay});
    return join;
  }

  Nest& nest_;
  Stage& root_;
  std::vector<ir::TensorInfo>& tensors_;
  ir::IndexSet kept_;
  std::string name_;
  ir::Program joins_;
};

}  // namespace

std::int64_t pieces_of(const Stage& root, int index) {
  return divide_up(root.statement.indices[index].extent, root.box[index]);
}

ir::Program store_parts(Nest& nest, std::vector<ir::TensorInfo>& tensors) {
  const Stage& root = nest.stages[0];
  std::int64_t count = 1;
  for (const int index : ir::members(reduced_indices(root.statement)))
    count *= pieces_of(root, index);
  return count == 1 ? ir::Program{} : Splitter(nest, tensors, count).run();
}

}  // namespace ricci::plan::gpu
