#include "diff/parts.hpp"

#include <algorithm>
#include <utility>

#include "diff/algebra.hpp"
#include "diff/definitions.hpp"
#include "ir/rewrite/rewrite.hpp"

namespace ricci::diff {
namespace {

using ir::Statement;

bool write_apart(const Statement& a, const Statement& b) {
  for (std::size_t axis = 0; axis < a.target.subscripts.size(); ++axis) {
    const ir::Subscript& x = a.target.subscripts[axis];
    const ir::Subscript& y = b.target.subscripts[axis];
    if (x.general || y.general || x.edge > ir::Edge::Pad || y.edge > ir::Edge::Pad) continue;
    const ir::Interval first = bounds_in(a, x.affine);
    const ir::Interval second = bounds_in(b, y.affine);
    if (first.high < second.low || second.high < first.low) return true;
  }
  return false;
}

/// Where each row gets one point, as in `dz[n, y[n]] := g[n]`, gives the map that tests each
/// element for being that point. Unlike a scatter, its readers can compute it for themselves.
Statement as_choice(const ir::TensorInfo& target, const Statement& scatter) {
  const auto& subscripts = scatter.target.subscripts;
  const auto picked =
      std::ranges::find_if(subscripts, [](auto& each) { return bool(each.general); });
  if (picked == subscripts.end() || std::ssize(scatter.indices) == ir::kMostIndices) return scatter;
  const auto axis = picked - subscripts.begin();
  const std::int64_t size = target.layout.shape[axis];
  const int along = static_cast<int>(scatter.indices.size());
  Statement map = scatter;
  map.indices.push_back({"u", size});
  map.target.subscripts[axis] = {ir::Affine::of(along)};
  map.kind = ir::MapReduce{};
  if (size == 0 || reduced_indices(map) != 0 || !makes_whole_target(map, target)) return scatter;
  const ExprPtr is_picked = equal(position_on(*picked, size), ir::index(along));
  map.body = where(ir::both(std::exchange(map.filter, nullptr), is_picked), scatter.body, 0);
  return map;
}

}  // namespace

int Parts::add_adjoint(ir::Program& program, DType dtype) const {
  const ir::TensorInfo model = program.tensors[primal_];
  const int tensor = add_tensor(program.tensors, "d" + model.name, dtype, model.layout.shape);
  program.tensors[tensor].layout.origin = model.layout.origin;
  return tensor;
}

void Parts::add(ir::Program& program, Statement definition) {
  const int part = definition.target.tensor = add_adjoint(program, definition.body->type);
  if (program.tensors[primal_].argument < 0)
    definition = as_choice(program.tensors[part], definition);
  const auto start = std::ssize(program.statements);
  append_definition(program, share_common(definition), Padding::Multiplied);
  const auto first = program.statements.begin() + start;
  const bool starts_from_zeros =
      first->target.tensor == part && !first->filter && is_constant(first->body, 0);
  if (!starts_from_zeros) return add(part);
  if (patchwork_ < 0 || program.tensors[patchwork_].dtype != program.tensors[part].dtype) {
    add(patchwork_ = part);
    patches_.assign(first + 1, program.statements.end());
    return;
  }
  // A gather may write zeros around the points of its scatter, so the gathers are compared.
  const std::vector<Statement> added(first + 1, program.statements.end());
  const bool is_apart = std::ranges::all_of(patches_, [&](const Statement& earlier) {
    return std::ranges::all_of(added, [&](const auto& each) { return write_apart(earlier, each); });
  });
  for (auto each = program.statements.erase(first); each != program.statements.end(); ++each) {
    each->target.tensor = patchwork_;
    if (!is_apart) each->write = ir::Write::Add;
  }
  patches_.insert(patches_.end(), added.begin(), added.end());
}

int Parts::add_up(ir::Program& program, DType dtype) const {
  const int total = add_adjoint(program, dtype);
  Statement sum = over_whole(program.tensors, total);
  for (const int part : tensors_) {
    const ExprPtr term = ir::cast(element_at(program.tensors, {part, sum.target.subscripts}),
                                  ir::compute_type(dtype));
    sum.body = sum.body ? sum.body + term : term;
  }
  program.statements.push_back(std::move(sum));
  return total;
}

int Parts::sum(ir::Program& program) const {
  if (tensors_.size() == 1) return tensors_[0];
  return add_up(program, ir::compute_type(program.tensors[primal_].dtype));
}

int Parts::gradient(ir::Program& program) const {
  const DType dtype = program.tensors[primal_].dtype;
  const bool is_ready = tensors_.size() == 1 && program.tensors[tensors_[0]].dtype == dtype;
  return is_ready ? tensors_[0] : add_up(program, dtype);
}

}  // namespace ricci::diff
