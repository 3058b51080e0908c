#include "diff/recurrences.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <utility>

#include "core/check.hpp"
#include "diff/algebra.hpp"
#include "diff/definitions.hpp"
#include "ir/integer.hpp"
#include "ir/rewrite/cycles.hpp"
#include "ir/rewrite/rewrite.hpp"

namespace ricci::diff {
namespace {

using ir::Affine;
using ir::Edge;
using ir::Statement;

/// A scatter as one statement that makes its whole target. `append_as_gathers` may take several,
/// which a loop could not run step by step.
class Gather {
 public:
  Gather(const std::vector<ir::TensorInfo>& tensors, const Statement& scatter)
      : tensors_(tensors),
        scatter_(scatter),
        shape_(tensors[scatter.target.tensor].layout.shape),
        statement_(scatter) {}

  Statement run() && {
    ir::Access target = {scatter_.target.tensor, {}};
    for (const std::int64_t size : shape_) target.subscripts.push_back({add_index("u", size)});
    std::vector<int> tested;
    for (int axis = 0; axis < std::ssize(shape_); ++axis) {
      if (!solve(axis, target.subscripts[axis].affine) || subscript(axis).edge > Edge::Pad)
        tested.push_back(axis);
    }
    for (const int axis : tested) {
      const ExprPtr own = position_of(target.subscripts[axis]);
      statement_.filter =
          ir::both(statement_.filter, equal(position_on(subscript(axis), shape_[axis]), own));
    }
    statement_.target = std::move(target);
    statement_.kind = ir::MapReduce{};
    statement_ = pad_reads(tensors_, statement_);
    const ir::IndexSet used = all_indices(statement_) & ~solved_;
    const bool is_map = (used & ~kept_indices(statement_)) == 0;
    for (const auto& [position, extent] : ranges_) {
      if (is_map && vanishes(*statement_.body, position, extent)) continue;
      statement_.filter = ir::both(is_inside(statement_, {position}, extent), statement_.filter);
    }
    return share_common(with_indices(std::move(statement_), used));
  }

 private:
  const ir::Subscript& subscript(int axis) const { return statement_.target.subscripts[axis]; }

  Affine add_index(const char* name, std::int64_t extent) {
    const int index = static_cast<int>(statement_.indices.size());
    if (index == ir::kMostIndices)
      fail("the gradient of a recurrence would go past the limit of {} indices", ir::kMostIndices);
    statement_.indices.push_back({name + std::to_string(index), extent});
    return Affine::of(index);
  }

  /// Runs over the distances from a position to all that the axis's edge may lead there.
  Affine images(int axis) {
    const auto& [affine, general, edge] = scatter_.target.subscripts[axis];
    if (edge <= Edge::Pad) return {};
    const auto [low, high] = bounds_in(scatter_, affine);
    const std::int64_t size = shape_[axis];
    if (edge == Edge::Mod) {
      const std::int64_t first = ir::divide_down(low, size);
      return (add_index("turn", ir::divide_down(high, size) - first + 1) + Affine{{}, first}) *
             size;
    }
    const std::int64_t stretch = edge == Edge::Reflect ? 2 : 1;
    const std::int64_t before = stretch * std::max<std::int64_t>(-low, 0);
    const std::int64_t after = stretch * std::max<std::int64_t>(high - (size - 1), 0);
    return add_index("image", before + after + 1) + Affine{{}, -before};
  }

  /// Replaces the longest index of the subscript that steps by one, if there is such an index.
  bool solve(int axis, const Affine& own) {
    const auto [affine, general, edge] = subscript(axis);
    std::optional<Affine::Term> best;
    const auto extent = [&](Affine::Term term) { return statement_.indices[term.index].extent; };
    for (const Affine::Term& term : affine.terms) {
      const bool is_open =
          term.index < std::ssize(scatter_.indices) && std::abs(term.coefficient) == 1;
      if (is_open && (!best || extent(term) > extent(*best))) best = term;
    }
    if (general || !best) return false;
    const Affine position = own + images(axis);
    ir::Substitution substitution = ir::keep_indices(statement_.indices.size());
    Affine& value = substitution[best->index];
    value = value + (position + affine * -1) * best->coefficient;
    ranges_.emplace_back(Affine::of(best->index), extent(*best));
    for (auto& range : ranges_) range.first = substitute(range.first, substitution);
    statement_ = substitute(std::move(statement_), substitution);
    solved_ |= ir::only(best->index);
    return true;
  }

  /// Whether the value is 0 wherever `position` leaves its range, since a cotangent is padded
  /// there.
  bool vanishes(const ir::Expr& node, const Affine& position, std::int64_t extent) const {
    const bool scales = node.op == Op::Mul && node.operands[1]->op == Op::Constant &&
                        std::isfinite(std::get<double>(node.operands[1]->value));
    if (node.zero_wins || scales || node.op == Op::Neg)
      return vanishes(*node.operands[0], position, extent);
    if (node.op != Op::Read || node.operands.empty() || !is_constant(node.operands[0], 0))
      return false;
    const Dims& shape = tensors_[node.access.tensor].layout.shape;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const auto& [affine, general, edge] = node.access.subscripts[axis];
      if (edge == Edge::Pad && !general && affine == position && shape[axis] == extent) return true;
    }
    return false;
  }

  const std::vector<ir::TensorInfo>& tensors_;
  const Statement& scatter_;
  const Dims& shape_;
  Statement statement_;
  ir::IndexSet solved_ = 0;
  /// What each solved index has become, and its extent.
  std::vector<std::pair<Affine, std::int64_t>> ranges_;
};

/// A filter that ties indices to one another stays a filter, since the order may rest on it.
bool is_plain_term(const Statement& gather) {
  const auto ties = [](const Affine& constraint) { return constraint.terms.size() > 1; };
  return !reduces(gather) && std::ranges::none_of(conditions_of(gather.filter).constraints, ties);
}

}  // namespace

void append_adjoint_loop(ir::Program& program, std::vector<Statement> totals,
                         const std::vector<Statement>& returns) {
  std::vector<Statement> loop;
  for (const Statement& scatter : returns) {
    Statement& total = *std::ranges::find(totals, scatter.target.tensor,
                                          [](const Statement& each) { return each.target.tensor; });
    const ir::TensorInfo adjoint = program.tensors[total.target.tensor];
    Statement gather = Gather(program.tensors, scatter).run();
    ExprPtr term = where(gather.filter, gather.body, 0);
    if (!is_plain_term(gather)) {
      gather.target.tensor =
          add_tensor(program.tensors, adjoint.name + "_back", term->type, adjoint.layout.shape);
      term = element_at(program.tensors, {gather.target.tensor, total.target.subscripts});
      loop.push_back(std::move(gather));
    }
    term = ir::cast(term, adjoint.dtype);
    total.body = total.body ? total.body + term : term;
  }
  for (Statement& total : totals) {
    if (!total.body) total.body = ir::constant(0.0, program.tensors[total.target.tensor].dtype);
    loop.push_back(share_common(std::move(total)));
  }
  for (Statement& statement : sorted_by_reads(std::move(loop)))
    append_definition(program, std::move(statement));
}

}  // namespace ricci::diff
