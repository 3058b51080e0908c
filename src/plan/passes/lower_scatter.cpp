// H[bin[n]] = w[n] |> f(_)
//
// becomes
//
// total[k] = 0;  total[bin[n]] = total[bin[n]] + f64(w[n]), in order
// count[k] = 0;  count[bin[n]] = count[bin[n]] + 1, in order
// H[k] = count[k] != 0 ? f(f32(total[k])) : H[k]
//
// Where the subscripts are affine, `total` and `count` are gathers instead. So they are on a GPU,
// and for sums of whole rows, by way of a sort: see collisions.hpp.
#include <algorithm>
#include <bit>
#include <iterator>
#include <optional>
#include <utility>

#include "diff/definitions.hpp"
#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/collisions.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/ragged.hpp"
#include "plan/passes/scatter_stores.hpp"
#include "plan/passes/share_updates.hpp"
#include "plan/passes/targets.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;
using ir::Op;
using ir::Reducer;
using ir::Write;

bool accumulates(const ir::Statement& statement) {
  return (statement.write == Write::Add || statement.write == Write::Subtract) &&
         statement.reducer == Reducer::Sum && !statement.finaliser;
}

/// Whether combining each point straight into the target is right, loses little to rounding, and
/// is quicker than going over all its elements.
bool updates_directly(const ir::Program& program, const ir::Statement& statement,
                      const Target& machine) {
  constexpr double kShortSum = 256;
  constexpr double kSparse = 8;
  const ir::TensorInfo& target = program.tensors[statement.target.tensor];
  if (statement.write == Write::Define || statement.reducer != Reducer::Sum ||
      statement.finaliser || statement.body->type != ir::compute_type(target.dtype) ||
      target.dtype == DType::F16 || target.dtype == DType::BF16 ||
      reads_target(program.tensors, statement)) {
    return false;
  }
  const double points = visited_points(statement, all_indices(statement));
  const auto size = static_cast<double>(target.layout.size());
  if (machine.is_gpu()) {
    // Going over a smaller target takes less than the launches of a sort.
    const double least = machine.is_tiny ? 0 : 1 << 20;
    return !statement.filter && size > least && points * (machine.is_tiny ? 1 : kSparse) < size;
  }
  if (sorts_points(program, statement, machine) && !statement.filter &&
      statement.write != Write::Replace)
    return 2 * points <= size;
  if (!has_general_part(statement.target)) return size > kShortSum && points * kSparse <= size;
  if (target.dtype != DType::F32) return copies_for(program, statement, machine) == 1;
  // Two further passes over the target matter where it has about as many elements as there are
  // points.
  constexpr double kMostInTurn = 4096;
  const double colliding = points / count_points(statement, parallel_indices(statement));
  return colliding <= (points <= 2 * size ? kMostInTurn : kShortSum) || points * kSparse <= size;
}

/// Appends the definition as gathers, if it can be solved.
bool lower_as_gathers(ir::Program& program, ir::Statement definition, const Target& target) {
  std::vector<ir::Statement> earlier = std::exchange(program.statements, {});
  const bool is_solved =
      diff::append_as_gathers(program, std::move(definition), diff::Padding::Filtered);
  for (ir::Statement& gather : std::exchange(program.statements, std::move(earlier))) {
    lower_write(program, std::move(gather), target);
  }
  return is_solved;
}

/// Reduces the indices that the target does not name in a statement of their own, which tiles.
ir::Statement reduce_first(ir::Program& program, ir::Statement scatter, const Target& target) {
  constexpr double kFewTerms = 4;
  const ir::IndexSet kept = kept_indices(scatter);
  ir::IndexSet reduced = reduced_indices(scatter);
  // The CPU's update follows a ragged range itself.
  for (const RaggedRange& range : ragged_ranges(scatter))
    reduced &= range.is_sparse && !target.is_gpu() ? ~range.owners : ~ir::IndexSet{0};
  if (count_points(scatter, reduced) <= kFewTerms || std::popcount(kept) > kMaxRank ||
      (!target.is_gpu() && spans_sparse_range(scatter, kept))) {
    return scatter;
  }
  Part part = extract_part(program.tensors, scatter,
                           {.name = program.tensors[scatter.target.tensor].name + ".terms",
                            .body = scatter.body,
                            .filter = scatter.filter,
                            .kept = kept,
                            .reduced = reduced_indices(scatter),
                            .reducer = scatter.reducer});
  lower_write(program, std::move(part.statement), target);
  scatter.body = part.value;
  scatter.filter = nullptr;
  return with_indices(std::move(scatter), kept);
}

class Scatter {
 public:
  Scatter(ir::Program& program, const ir::Statement& statement, const Target& target)
      : program_(program),
        statement_(statement),
        target_(target),
        finish_(over_elements(program.tensors, statement)) {}

  void lower() {
    const ExprPtr result = ir::finalise(finish_.finaliser, reduce());
    ExprPtr addressed;
    if (statement_.write != Write::Define && (!accumulates(statement_) || is_float(result->type))) {
      // Adding 0 would change the sign of a zero that no point addresses.
      addressed = accumulates(statement_)
                      ? ir::apply(Op::NotEqual, {result, ir::constant(false, result->type)})
                      : has_points();
    }
    finish_.body = stored_value(program_.tensors, finish_, result, addressed);
    finish_.finaliser = nullptr;
    finish_.write = Write::Replace;
    program_.statements.push_back(std::move(finish_));
  }

 private:
  /// Reduces `value` into a new tensor of the target's shape.
  int gather_into(const char* role, Reducer reducer, const ExprPtr& value) {
    const ir::TensorInfo target = program_.tensors[statement_.target.tensor];
    ir::Statement scatter = statement_;
    const int total = scatter.target.tensor =
        add_tensor(program_.tensors, target.name + '.' + role, value->type, target.layout.shape);
    program_.tensors[total].layout = dense_like(target.layout.shape, target.layout.strides);
    scatter.reducer = reducer;
    scatter.body = value;
    scatter.finaliser = nullptr;
    scatter.write = Write::Define;
    if (lower_as_gathers(program_, scatter, target_)) return total;

    scatter = reduce_first(program_, std::move(scatter), target_);
    if (collisions_ || sorts_points(program_, scatter, target_)) {
      if (!collisions_) collisions_.emplace(program_, scatter, target_);
      collisions_->gather(scatter);
      return total;
    }
    if (reducer == Reducer::Sum && is_float(value->type)) {
      // So that the error does not grow with the number of points that collide.
      scatter.body = ir::cast(scatter.body, program_.tensors[total].dtype = DType::F64);
    }
    if (const int copies = copies_for(program_, scatter, target_); copies > 1) {
      update_copies(scatter, copies);
    } else {
      update(total, {partition_target(program_, std::move(scatter), target_)});
    }
    return total;
  }

  void update(int tensor, std::vector<ir::Statement> scatters) {
    diff::append_fill(program_, tensor, identity_of(scatters[0].reducer, scatters[0].body->type));
    for (ir::Statement& each : scatters) {
      each.body = combine(each.reducer, element_at(program_.tensors, each.target), each.body);
      each.write = Write::Replace;
      program_.statements.push_back(std::move(each));
    }
  }

  void update_copies(const ir::Statement& scatter, int copies) {
    // No two copies share a line of the cache.
    constexpr std::int64_t kApart = 128;
    const ir::TensorInfo total = program_.tensors[scatter.target.tensor];
    const std::int64_t spacing = 1 + kApart / total.layout.size();
    Dims shape = total.layout.shape;
    shape.insert(shape.begin(), copies * spacing);
    const int all = add_tensor(program_.tensors, total.name + ".copies", total.dtype, shape);
    update(all, over_copies(scatter, all, copies, spacing));

    ir::Statement join = over_whole(program_.tensors, scatter.target.tensor);
    ir::Access copy = {all, join.target.subscripts};
    copy.subscripts.insert(copy.subscripts.begin(), {{{{total.layout.rank(), spacing}}}});
    join.indices.push_back({"part", copies});
    join.reducer = scatter.reducer;
    join.body = element_at(program_.tensors, copy);
    lower_write(program_, std::move(join), target_);
  }

  ExprPtr at_element(int tensor) const {
    return element_at(program_.tensors, {tensor, finish_.target.subscripts});
  }

  ExprPtr count() {
    if (count_ < 0) count_ = gather_into("count", Reducer::Sum, ir::constant(true, DType::I64));
    return at_element(count_);
  }

  /// Whether any point addresses the element.
  ExprPtr has_points() {
    // Affine subscripts are solved for a sum, whatever their edges.
    if (count_ >= 0 || !has_general_part(statement_.target))
      return ir::apply(Op::NotEqual, {count(), ir::constant(false, DType::I64)});
    return at_element(gather_into("seen", Reducer::Any, ir::constant(true, DType::Bool)));
  }

  ExprPtr sum_of(const ExprPtr& value) {
    return at_element(gather_into("total", Reducer::Sum, value));
  }

  ExprPtr log_sum_exp(const ExprPtr& value) {
    const ExprPtr zero = ir::constant(0.0, value->type);
    const auto finite_or_zero = [&](const ExprPtr& x) {
      return ir::apply(Op::Select, {ir::apply(Op::IsFinite, {x}), x, zero});
    };
    const int greatest = gather_into("max", Reducer::Max, value);
    const ExprPtr shift = element_at(program_.tensors, {greatest, statement_.target.subscripts});
    const ExprPtr sum =
        sum_of(ir::apply(Op::Exp, {ir::apply(Op::Sub, {value, finite_or_zero(shift)})}));
    return ir::apply(Op::Add, {finite_or_zero(at_element(greatest)),
                               ir::cast(ir::apply(Op::Log, {sum}), value->type)});
  }

  ExprPtr reduce() {
    const ExprPtr& body = statement_.body;
    const Reducer reducer = statement_.reducer;
    if (reducer == Reducer::LogSumExp) return log_sum_exp(body);
    if (reducer == Reducer::Mean) {
      const ExprPtr total = sum_of(body);
      return ir::cast(ir::apply(Op::Div, {total, ir::cast(count(), total->type)}), body->type);
    }
    return ir::cast(at_element(gather_into("total", reducer, body)), body->type);
  }

  ir::Program& program_;
  const ir::Statement& statement_;
  const Target& target_;
  ir::Statement finish_;
  int count_ = -1;
  std::optional<Collisions> collisions_;
};

void update_in_order(ir::Program& program, const ir::Statement& statement, const Target& target) {
  ir::Statement update = statement;
  update.write = Write::Replace;
  if (statement.write == Write::Replace) {
    // The addressed elements start from -0, to which any value adds without change.
    ir::Statement clear = update;
    clear.body = ir::constant(-0.0, statement.body->type);
    program.statements.push_back(
        with_indices(clear, kept_indices(clear) | ir::indices_of(clear.filter)));
  }
  if (!statement.filter) update = reduce_first(program, std::move(update), target);
  const Op op = statement.write == Write::Subtract ? Op::Sub : Op::Add;
  update.body = ir::apply(op, {element_at(program.tensors, update.target), update.body});
  program.statements.push_back(partition_target(program, std::move(update), target));
}

/// The indices of the elements that share each point, and so the cost of sorting it. Where points
/// jump along the last axis alone, each line of the target is better finished in the cache.
ir::IndexSet row_of(const ir::Program& program, const ir::Statement& scatter) {
  const Layout& layout = program.tensors[scatter.target.tensor].layout;
  ir::IndexSet row = parallel_indices(scatter);
  bool leaves_lines = false;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const ExprPtr& general = scatter.target.subscripts[axis].general;
    row &= ~ir::indices_of(general);
    leaves_lines = leaves_lines || (general && std::abs(layout.strides[axis]) > 1);
  }
  return leaves_lines ? row : 0;
}

}  // namespace

bool sorts_points(const ir::Program& program, const ir::Statement& statement,
                  const Target& target) {
  const double least_row = target.is_tiny ? 2 : 16;
  const double least_points = target.is_tiny ? 0 : 1 << 17;
  if (target.is_gpu()) return true;
  const double points = count_points(statement, kept_indices(statement));
  const double row = count_points(statement, row_of(program, statement));
  if (!has_general_part(statement.target) || !ragged_ranges(statement).empty() || row < least_row ||
      points < least_points) {
    return false;
  }
  const auto size = static_cast<double>(program.tensors[statement.target.tensor].layout.size());
  if (statement.reducer == Reducer::Sum && is_float(statement.body->type)) {
    // In order, it takes totals in F64. While those fit the cache, only long rows repay a sort.
    const bool is_cached = 4 * size <= static_cast<double>(target.l2_bytes);
    return target.is_tiny || row >= (is_cached ? 8 : 2) * least_row;
  }
  // The others need no wider totals, and so are quicker in order if the target is small or sparse.
  return copies_for(program, statement, target) == 1 && points > 2 * size;
}

void lower_scatter(ir::Program& program, const ir::Statement& statement, const Target& target) {
  const bool is_plain = statement.write == Write::Define && statement.reducer == Reducer::Sum &&
                        !statement.finaliser &&
                        statement.body->type == program.tensors[statement.target.tensor].dtype;
  if (is_plain && lower_as_gathers(program, statement, target)) return;
  if (std::optional<std::vector<ir::Statement>> stores = as_stores(program, statement, target)) {
    std::ranges::move(*stores, std::back_inserter(program.statements));
    return;
  }
  if (is_plain && !target.is_gpu() && sorts_points(program, statement, target)) {
    const ir::Statement rows = reduce_first(program, statement, target);
    return Collisions(program, rows, target).gather(rows);
  }
  if (!updates_directly(program, statement, target))
    return Scatter(program, statement, target).lower();
  if (target.is_gpu() ||
      (sorts_points(program, statement, target) && accumulates(statement) && !statement.filter)) {
    const ir::Statement sparse = reduce_first(program, statement, target);
    return Collisions(program, sparse, target).update(sparse);
  }
  update_in_order(program, statement, target);
}

}  // namespace ricci::plan
