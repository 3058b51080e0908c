#include "plan/passes/edit.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <limits>
#include <ranges>
#include <set>
#include <utility>

#include "core/check.hpp"
#include "ir/interval.hpp"
#include "ir/rewrite/rewrite.hpp"
#include "plan/loop/scalar/operations.hpp"
#include "plan/passes/ragged.hpp"

namespace ricci::plan {
namespace {

using ir::Op;
using ir::Reducer;

/// The least distance in memory between neighbours along each index, among the reads of `body`.
std::vector<double> closest_strides(const std::vector<ir::TensorInfo>& tensors,
                                    const ir::ExprPtr& body, std::size_t indices) {
  std::vector<double> strides(indices, std::numeric_limits<double>::infinity());
  for (const ir::ExprPtr& node : ir::nodes_of({body})) {
    for (std::size_t axis = 0; axis < node->access.subscripts.size(); ++axis) {
      const auto stride = static_cast<double>(tensors[node->access.tensor].layout.strides[axis]);
      for (const ir::Affine::Term& term : node->access.subscripts[axis].affine.terms) {
        if (stride != 0) strides[term.index] = std::min(strides[term.index], std::abs(stride));
      }
    }
  }
  return strides;
}

/// An integer that is stored narrow keeps its readers' lanes narrow too.
DType narrowest_type(const ir::Statement& statement, const ir::Expr& node) {
  if (node.type != DType::I64) return node.type;
  return ir::values_of(DType::I32).contains(bounds_over(statement, node)) ? DType::I32 : DType::I64;
}

}  // namespace

ir::Interval bounds_over(const ir::Statement& statement, const ir::Expr& node) {
  std::vector<ir::Interval> indices;
  for (const ir::Index& index : statement.indices) indices.push_back({0, index.extent - 1});
  return bounds_of(node, indices);
}

Part extract_part(std::vector<ir::TensorInfo>& tensors, const ir::Statement& whole,
                  const PartRequest& request) {
  std::vector<int> axes = ir::members(request.kept);
  const std::vector<double> strides = closest_strides(tensors, request.body, whole.indices.size());
  std::ranges::stable_sort(axes, [&](int a, int b) { return strides[a] > strides[b]; });

  ir::Statement part;
  Dims shape;
  for (const int index : axes) {
    shape.push_back(whole.indices[index].extent);
    part.target.subscripts.push_back({ir::Affine::of(index)});
  }
  const DType dtype =
      request.reduced == 0 ? narrowest_type(whole, *request.body) : request.body->type;
  part.target.tensor = add_tensor(tensors, request.name, dtype, std::move(shape));
  part.indices = whole.indices;
  part.reducer = request.reducer;
  part.body = request.body;
  part.filter = request.filter;
  ir::ExprPtr value = ir::read(part.target, dtype);
  return {with_indices(std::move(part), request.kept | request.reduced), std::move(value)};
}

void expand_each(ir::Program& program, const std::function<void(ir::Statement)>& expand) {
  std::vector<ir::Statement>& statements = program.statements;
  for (ir::Statement& statement : std::exchange(statements, {})) {
    const std::size_t first = statements.size();
    const int call = statement.call;
    goes_in_order(statement) ? statements.push_back(std::move(statement))
                             : expand(std::move(statement));
    for (std::size_t n = first; n < statements.size(); ++n) statements[n].call = call;
  }
}

double reuse_of(const ir::Statement& statement, const ir::Access& access) {
  ir::IndexSet lacked = all_indices(statement) & ~indices_of(access);
  for (const RaggedRange& range : ragged_ranges(statement)) {
    if (range.is_sparse && !ir::contains(lacked, range.index)) lacked &= ~range.owners;
  }
  double reuse = visited_points(statement, lacked);
  for (const ir::Subscript& subscript : access.subscripts) {
    if (!overlaps(statement, subscript.affine)) continue;
    const auto [low, high] = bounds_in(statement, subscript.affine);
    reuse *=
        count_points(statement, indices_of(subscript.affine)) / static_cast<double>(high - low + 1);
  }
  return reuse;
}

ir::ExprPtr count_below(const std::vector<ir::TensorInfo>& tensors, ir::Access row,
                        const ir::ExprPtr& key) {
  const auto literal = [](std::int64_t value) { return ir::constant(value, DType::I64); };
  const auto size = static_cast<std::uint64_t>(tensors[row.tensor].layout.shape.back());
  ir::ExprPtr count = literal(0);
  if (size == 0) return count;
  // Clamped, since a gather under a mask takes a branch for each lane on most processors.
  for (auto step = static_cast<std::int64_t>(std::bit_floor(size)); step > 0; step /= 2) {
    row.subscripts.back() = {{}, ir::apply(Op::Add, {count, literal(step - 1)}), ir::Edge::Clamp};
    const ir::ExprPtr is_below = ir::apply(Op::Less, {ir::read(row, DType::I64), key});
    count =
        ir::apply(Op::Add, {count, ir::apply(Op::Select, {is_below, literal(step), literal(0)})});
  }
  return ir::apply(Op::Min, {count, literal(static_cast<std::int64_t>(size))});
}

ir::ExprPtr with_values(const ir::ExprPtr& expr, const std::vector<ir::ExprPtr>& values) {
  return rewrite(expr, [&](const ir::ExprPtr&, const ir::ExprPtr& node) -> ir::ExprPtr {
    if (node->op == Op::Index && values[node->id]) return values[node->id];
    if (node->op != Op::Read) return node;
    ir::Expr read = *node;
    for (auto& [affine, general, edge] : read.access.subscripts) {
      for (const auto& [index, coefficient] : affine.terms) {
        if (!values[index]) continue;
        const ir::ExprPtr term =
            coefficient == 1
                ? values[index]
                : ir::apply(Op::Mul, {values[index], ir::constant(coefficient, DType::I64)});
        general = general ? ir::apply(Op::Add, {general, term}) : term;
      }
      std::erase_if(affine.terms, [&](const auto& term) { return bool(values[term.index]); });
    }
    return std::make_shared<const ir::Expr>(std::move(read));
  });
}

Layout dense_like(Dims shape, const Dims& strides) {
  Layout layout = dense_layout(std::move(shape));
  std::vector<int> axes = ir::members(ir::only(layout.rank()) - 1);
  std::ranges::stable_sort(axes, std::greater(), [&](int axis) { return std::abs(strides[axis]); });
  std::int64_t stride = 1;
  for (const int axis : axes | std::views::reverse)
    layout.strides[axis] = std::exchange(stride, stride * layout.shape[axis]);
  return layout;
}

std::vector<bool> find_compared(const ir::Program& program) {
  std::vector<bool> is_compared;
  for (const ir::TensorInfo& tensor : program.tensors) is_compared.push_back(tensor.is_compared);
  const auto mark = [&](const std::vector<ir::ExprPtr>& nodes) {
    for (const ir::ExprPtr& node : nodes) {
      if (node->op == ir::Op::Read) is_compared[node->access.tensor] = true;
    }
  };
  for (auto each = program.statements.rbegin(); each != program.statements.rend(); ++each) {
    const std::vector<ir::ExprPtr> nodes = nodes_of(*each);
    if (is_compared[each->target.tensor]) mark(nodes);
    for (const ir::ExprPtr& node : nodes) {
      if (node->op == ir::Op::Equal && is_float(node->operands[0]->type))
        mark(ir::nodes_of({node}));
    }
  }
  return is_compared;
}

ir::ExprPtr combine(Reducer reducer, ir::ExprPtr a, ir::ExprPtr b) {
  if (reducer == Reducer::Sum && b->op == Op::Mul && is_float(b->type)) {
    return ir::apply(Op::Fma, {b->operands[0], b->operands[1], std::move(a)}, b->zero_wins);
  }
  ensure(reducer <= Reducer::Any, "only a plain reducer is one operation");
  constexpr std::array kOperations = {Op::Add, Op::Mul, Op::Max, Op::Min, Op::And, Op::Or};
  return ir::apply(kOperations[static_cast<int>(reducer)], {std::move(a), std::move(b)});
}

bool rounds_by_order(const ir::Statement& statement) {
  const ir::Reducer reducer = statement.reducer;
  return reduces(statement) && is_float(statement.body->type) &&
         (reducer <= ir::Reducer::Product || reducer == ir::Reducer::LogSumExp);
}

bool fuses_product(const ir::Statement& statement) {
  return reduces(statement) && statement.reducer == ir::Reducer::Sum &&
         ((statement.body->op == Op::Mul && is_float(statement.body->type)) ||
          statement.body->op == Op::Dot);
}

int node_cost(const ir::Expr& node) {
  if (node.op == Op::Cast || node.op == Op::Index || node.op == Op::Dot) return 1;
  if (node.op < Op::Select) return 0;
  return operation_cost(node.op, node.operands.back()->type);
}

int total_cost(const ir::ExprPtr& expr) {
  int cost = 0;
  for (const ir::ExprPtr& node : ir::nodes_of({expr})) cost += node_cost(*node);
  return cost;
}

bool has_only_narrow_floats(const ir::Program& program) {
  std::set<DType> types;
  for (const ir::TensorInfo& tensor : program.tensors) {
    if (tensor.argument >= 0 && is_float(tensor.dtype)) types.insert(tensor.dtype);
  }
  return types.size() == 1 && size_of(*types.begin()) == 2;
}

bool is_plain_map(const ir::Statement& statement) {
  // With one term, a maximum is that term too.
  return std::holds_alternative<ir::MapReduce>(statement.kind) && !reduces(statement) &&
         (statement.reducer == Reducer::Sum || statement.reducer == Reducer::Max) &&
         statement.write <= ir::Write::Replace && !statement.filter && !statement.finaliser;
}

bool defines_all(const ir::Program& program, const ir::Statement& map) {
  return is_plain_map(map) && map.write == ir::Write::Define &&
         makes_whole_target(map, program.tensors[map.target.tensor]);
}

ir::Substitution nth_point(const ir::Statement& statement, ir::IndexSet indices, std::int64_t n) {
  ir::Substitution point = ir::keep_indices(statement.indices.size());
  for (const int index : ir::members(indices)) {
    point[index] = {{}, n % statement.indices[index].extent};
    n /= statement.indices[index].extent;
  }
  return point;
}

std::vector<bool> find_definitions(const ir::Program& program) {
  std::vector<bool> found(program.tensors.size());
  std::vector<int> writers(program.tensors.size());
  for (const ir::Statement& statement : program.statements) {
    const int number = statement.target.tensor;
    const ir::TensorInfo& target = program.tensors[number];
    found[number] = ++writers[number] == 1 && target.argument < 0 && !goes_in_order(statement) &&
                    !target.stays_stored && makes_whole_target(statement, target);
  }
  for (int n = 0; n < std::ssize(program.tensors); ++n) {
    const int buffer = program.tensors[n].buffer;
    if (buffer != n) found[n] = found[buffer] = false;
  }
  return found;
}

std::vector<bool> find_intermediates(const ir::Program& program) {
  std::vector<bool> found = find_definitions(program);
  for (const int result : program.results) found[result] = false;
  return found;
}

bool overwrites(const std::vector<ir::TensorInfo>& tensors, const ir::Statement& writer,
                const std::vector<ir::ExprPtr>& reads) {
  return std::ranges::any_of(reads, [&](const ir::ExprPtr& read) {
    return may_alias(tensors[writer.target.tensor], tensors[read->access.tensor]);
  });
}

Writers::Writers(const ir::Program& program) : tensors_(program.tensors) {
  for (int n = 0; n < std::ssize(program.statements); ++n)
    positions_[memory_of(tensors_[program.statements[n].target.tensor])].push_back(n);
}

bool Writers::overwrite(const std::vector<ir::ExprPtr>& reads, int first, int end) const {
  return std::ranges::any_of(reads, [&](const ir::ExprPtr& read) {
    const auto found = positions_.find(memory_of(tensors_[read->access.tensor]));
    if (found == positions_.end()) return false;
    const auto next = std::ranges::upper_bound(found->second, first);
    return next != found->second.end() && *next < end;
  });
}

bool reads_target(const std::vector<ir::TensorInfo>& tensors, const ir::Statement& statement) {
  return overwrites(tensors, statement, reads_of(statement));
}

}  // namespace ricci::plan
