// h[t,b,j] := h[pad(t-1),b,k] * U[j,k] |> tanh(_ + x[t,b,j])
//
// becomes, where one step is work enough for the whole device,
//
// h[0,b,j] = tanh(x[0,b,j]);  h[1,b,j] = h[0,b,k] * U[j,k] |> tanh(_ + x[1,b,j]);  ...
//
// Each step is then a part, and all but the first few share one plan.
#include <algorithm>
#include <map>
#include <utility>

#include "ir/rewrite/cycles.hpp"
#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"
#include "plan/passes/ragged.hpp"
#include "plan/passes/scans.hpp"
#include "plan/passes/weight_panels.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;
using ir::Op;
using ir::Statement;

/// The statement at one position of an index, without the choices and edges that this settles.
Statement at_position(const std::vector<ir::TensorInfo>& tensors, Statement statement, int index,
                      std::int64_t position) {
  if (index < 0) return statement;
  ir::Substitution point = ir::keep_indices(statement.indices.size());
  point[index] = {{}, position};
  const ir::IndexSet others = all_indices(statement) & ~ir::only(index);
  statement = with_indices(substitute(std::move(statement), point), others);
  statement = rewrite(std::move(statement), [&](const ExprPtr&, const ExprPtr& node) -> ExprPtr {
    const auto is_settled = [](const ExprPtr& each) {
      return each->op == Op::Constant || each->op == Op::Known;
    };
    if (node->op == Op::Select && is_settled(node->operands[0]))
      return node->operands[std::get<bool>(node->operands[0]->value) ? 1 : 2];
    if (!is_float(node->type) && node->op >= Op::Not && !is_float(node->operands[0]->type) &&
        std::ranges::all_of(node->operands, is_settled)) {
      const auto [low, high] = ir::bounds_of(*node, {});
      return low == high ? ir::known(low, node->type) : node;
    }
    if (node->op != Op::Read) return node;
    ir::Access access = node->access;
    for (std::size_t axis = 0; axis < access.subscripts.size(); ++axis) {
      auto& [affine, general, edge] = access.subscripts[axis];
      if (general || !affine.terms.empty()) continue;
      if (affine.constant >= 0 && affine.constant < tensors[access.tensor].layout.shape[axis]) {
        edge = ir::Edge::None;
      } else if (edge == ir::Edge::Pad) {
        return node->operands[0];
      }
    }
    const bool pads =
        std::ranges::count(access.subscripts, ir::Edge::Pad, &ir::Subscript::edge) > 0;
    return ir::read(std::move(access), node->dtype, pads ? node->operands[0] : nullptr);
  });
  return statement;
}

/// Whether the steps differ only in where they lie, apart from a few tests of the time alone.
bool has_equal_steps(const Statement& statement, int time) {
  const auto names_time = [&](const ExprPtr& node) {
    return ir::contains(ir::indices_of(node), time);
  };
  const auto is_time = [&](const ExprPtr& node) {
    return names_time(node) && affine_of(*node).has_value();
  };
  for (const ExprPtr& node : nodes_of(statement)) {
    for (const auto& [affine, general, edge] : node->access.subscripts) {
      if (affine.coefficient(time) != 0 &&
          (general || affine.terms.size() > 1 || edge > ir::Edge::Pad))
        return false;
    }
    const bool is_test =
        node->type == DType::Bool && ir::indices_of(node) == ir::only(time) &&
        std::ranges::all_of(node->operands, [](auto& x) { return affine_of(*x).has_value(); });
    if (!is_test && !is_time(node) && std::ranges::any_of(children_of(*node), is_time))
      return false;
  }
  return !is_time(statement.body);
}

/// One kernel would leave cores idle, or have each of them go over all the weights.
bool is_better_unrolled(const Steps& steps, const Target& target) {
  constexpr double kMostStatements = 1 << 16;
  const double least_points = target.is_tiny ? 64 : target.is_gpu() ? 1 << 20 : 1 << 18;
  const int count = static_cast<int>(steps.program.statements.size());
  if (steps.times.size() != 1) return false;
  const auto length = static_cast<double>(steps.times[0].steps);
  double points = 0;
  bool has_weights = false;
  for (int n = 0; n < count; ++n) {
    const Statement& statement = steps.program.statements[n];
    if (!has_equal_steps(statement, steps.index_of(n, steps.times[0]))) return false;
    points += visited_points(statement, all_indices(statement));
    has_weights = has_weights || weights_of(steps, n);
  }
  double free = 1;
  for (const ir::Dimension& dimension : steps.free) free *= static_cast<double>(dimension.steps);
  return points >= least_points * length && length * count <= kMostStatements &&
         (has_weights || free < target.cores);
}

class Unroller {
 public:
  /// The statements of `program` are those before the loop, and `later` those after it.
  Unroller(ir::Program& program, const Steps& steps, std::span<const Statement> later)
      : program_(program), loop_(steps.program.statements), time_(steps.times[0]) {
    for (std::size_t n = 0; n < loop_.size(); ++n) axes_[loop_[n].target.tensor] = time_.axes[n];
    for (const int result : program.results) axes_.erase(program.tensors[result].buffer);
    for (const Statement& statement : later) {
      axes_.erase(program.tensors[statement.target.tensor].buffer);
      for (const ExprPtr& read : reads_of(statement))
        axes_.erase(program.tensors[read->access.tensor].buffer);
    }
    for (std::size_t n = 0; n < loop_.size(); ++n) {
      const ir::IndexSet time = ir::only(index_on(loop_[n].target, time_.axes[n]));
      for (const ExprPtr& read : reads_of(loop_[n])) {
        const auto axis = axes_.find(read->access.tensor);
        if (axis == axes_.end()) continue;
        const auto& [affine, general, edge] = read->access.subscripts[axis->second];
        if (general || edge > ir::Edge::Pad || (indices_of(affine) & ~time) != 0) axes_.erase(axis);
      }
    }
  }

  void run(int& strip) {
    for (std::int64_t step = 0; step < time_.steps; ++step) {
      ++strip;
      for (std::size_t n = 0; n < loop_.size(); ++n) {
        const std::int64_t done = step - time_.delays[n];
        const std::int64_t left = time_.extents[n] - 1 - done;
        if (done < 0 || left < 0) continue;
        Statement statement = rewrite_accesses(
            at_position(program_.tensors, loop_[n], index_on(loop_[n].target, time_.axes[n]),
                        time_.is_reversed ? left : done),
            [&](const ir::Access& access) { return in_slice(access); });
        statement.kind = ir::MapReduce{};
        statement.strip = strip;
        program_.statements.push_back(share_common(std::move(statement)));
      }
    }
  }

 private:
  /// A state that only the loop reads has a tensor for each step, and so is kept no longer than it
  /// is read.
  ir::Access in_slice(ir::Access access) {
    const auto axis = axes_.find(access.tensor);
    if (axis == axes_.end()) return access;
    const std::int64_t position = std::exchange(access.subscripts[axis->second].affine.constant, 0);
    const auto [slice, is_new] = slices_.try_emplace({access.tensor, position});
    if (is_new) {
      ir::TensorInfo whole = program_.tensors[access.tensor];
      whole.layout.shape[axis->second] = 1;
      slice->second = add_tensor(program_.tensors, whole.name, whole.dtype, whole.layout.shape);
    }
    access.tensor = slice->second;
    return access;
  }

  ir::Program& program_;
  const std::vector<Statement>& loop_;
  const ir::Dimension& time_;
  /// By such a state, its axis of time.
  std::map<int, int> axes_;
  std::map<std::pair<int, std::int64_t>, int> slices_;
};

}  // namespace

ir::Program unroll_steps(ir::Program program, const Target& target) {
  const std::vector<Statement> statements = std::exchange(program.statements, {});
  const std::vector<ir::Cycle> cycles = find_cycles(statements);
  int strip = 0;
  for (int first = 0; first < std::ssize(statements); first = cycles[first].end) {
    const std::vector loop(statements.begin() + first, statements.begin() + cycles[first].end);
    const auto has_no_points = [](const Statement& each) {
      return count_points(each, all_indices(each)) == 0;
    };
    if (loop[0].recurs() && std::ranges::none_of(loop, has_no_points) &&
        !(loop.size() == 1 && as_scan(program.tensors, loop[0]))) {
      Steps steps = lower_steps({program.tensors, loop, {}, program.scalars}, target);
      if (is_better_unrolled(steps, target)) {
        for (Statement& pack : pack_weights(steps, target))
          program.statements.push_back(std::move(pack));
        program.tensors = std::move(steps.program.tensors);
        Unroller(program, steps, std::span(statements).subspan(cycles[first].end)).run(strip);
        continue;
      }
    }
    program.statements.insert(program.statements.end(), loop.begin(), loop.end());
  }
  return program;
}

}  // namespace ricci::plan
