#include "diff/edges.hpp"

#include <algorithm>
#include <utility>

#include "diff/algebra.hpp"
#include "ir/integer.hpp"

namespace ricci::diff {
namespace {

using ir::Edge;
using ir::Statement;

bool folds(const ir::Subscript& subscript) { return subscript.edge > Edge::Pad; }

class Fold {
 public:
  /// Position 0 of `axis` of the tensor `wide` stands for `reach.low`.
  Fold(ir::Program& program, int target, int wide, int axis, ir::Interval reach)
      : program_(program),
        map_(over_whole(program.tensors, target)),
        wide_(wide),
        axis_(axis),
        size_(map_.indices[axis].extent),
        reach_(reach) {}

  void clamp() {
    copy_inside();
    add_into(0, reach_.low, std::min<std::int64_t>(reach_.high, -1));
    add_into(size_ - 1, std::max(reach_.low, size_), reach_.high);
  }

  void repeat(bool mirrors) {
    if (!mirrors && reach_.high - reach_.low + 1 == size_) {
      map_.body = wide_at(ir::Affine::of(axis_), Edge::Mod);
      return program_.statements.push_back(std::move(map_));
    }
    const std::int64_t before = std::max<std::int64_t>(-reach_.low, 0);
    const std::int64_t after = std::max<std::int64_t>(reach_.high - (size_ - 1), 0);
    // Short margins, as a stencil has, need not cost a term at every element.
    if (2 * std::max(before, after) < size_ && reach_.low <= 0 && reach_.high >= 0) {
      copy_inside();
      add_margin(-before, before, mirrors ? before : size_ - before, mirrors);
      add_margin(size_, after, mirrors ? size_ - 2 : 0, mirrors);
      return;
    }
    const std::int64_t period = mirrors ? 2 * size_ - 2 : size_;
    const std::int64_t first = ir::divide_down(reach_.low, period);
    const std::int64_t last = ir::divide_down(reach_.high, period) + (mirrors ? 1 : 0);
    const int turn = static_cast<int>(map_.indices.size());
    map_.indices.push_back({"turn", last - first + 1});
    const ir::Affine start = {{{turn, period}}, first * period};
    map_.body = wide_at(start + ir::Affine::of(axis_));
    if (mirrors) {
      // The two ends are their own mirror images.
      const ExprPtr is_between = is_inside(map_, {{{{axis_, 1}}, -1}}, size_ - 2);
      map_.body = map_.body + where(is_between, wide_at(start + ir::Affine::of(axis_) * -1), 0);
    }
    program_.statements.push_back(std::move(map_));
  }

 private:
  ExprPtr wide_at(const ir::Affine& position, Edge edge = Edge::Pad) const {
    ir::Access access = {wide_, map_.target.subscripts};
    access.subscripts[axis_] = {position + ir::Affine{{}, -reach_.low}, nullptr, edge};
    return element_at(program_.tensors, access);
  }

  void copy_inside() {
    Statement inside = map_;
    inside.body = wide_at(ir::Affine::of(axis_));
    program_.statements.push_back(std::move(inside));
  }

  /// Adds `count` positions from `first` on to those of the target from `home` on, or down.
  void add_margin(std::int64_t first, std::int64_t count, std::int64_t home, bool descends) {
    if (count == 0) return;
    Statement sum = map_;
    sum.indices[axis_].extent = count;
    sum.target.subscripts[axis_].affine = {{{axis_, descends ? -1 : 1}}, home};
    sum.write = ir::Write::Add;
    sum.addresses_all = true;
    sum.body = wide_at({{{axis_, 1}}, first}, Edge::None);
    program_.statements.push_back(std::move(sum));
  }

  /// Adds the positions from `low` to `high` to one of the target.
  void add_into(std::int64_t position, std::int64_t low, std::int64_t high) {
    if (low > high) return;
    Statement sum = map_;
    sum.indices[axis_].extent = high - low + 1;
    sum.target.subscripts[axis_].affine = {{}, position};
    sum.write = ir::Write::Add;
    sum.addresses_all = true;
    sum.body = wide_at({{{axis_, 1}}, low}, Edge::None);
    program_.statements.push_back(std::move(sum));
  }

  ir::Program& program_;
  Statement map_;
  int wide_;
  int axis_;
  std::int64_t size_;
  ir::Interval reach_;
};

}  // namespace

bool has_folded_edge(const Statement& definition) {
  return std::ranges::any_of(definition.target.subscripts, folds);
}

bool append_folded(ir::Program& program, const Statement& definition, Padding padding) {
  // A widened axis that is mostly gaps would cost more than the scatter.
  constexpr double kMostGaps = 16;
  const std::vector<ir::Subscript>& subscripts = definition.target.subscripts;
  const int axis = static_cast<int>(std::ranges::find_if(subscripts, folds) - subscripts.begin());
  const auto& [affine, general, edge] = subscripts[axis];
  const ir::Interval reach = bounds_in(definition, affine);
  const ir::TensorInfo target = program.tensors[definition.target.tensor];
  const std::int64_t size = target.layout.shape[axis];
  const double width = static_cast<double>(reach.high) - static_cast<double>(reach.low) + 1;
  const double points = count_points(definition, indices_of(affine));
  if (definition.reducer != ir::Reducer::Sum || definition.body->type == DType::Bool ||
      width > kMostGaps * (points + static_cast<double>(size)) ||
      !ir::Interval{-(1LL << 60), 1LL << 60}.contains(reach)) {
    return false;
  }

  Dims shape = target.layout.shape;
  shape[axis] = reach.high - reach.low + 1;
  Statement widened = definition;
  const int wide = add_tensor(program.tensors, target.name + "_wide", target.dtype, shape);
  widened.target.tensor = wide;
  widened.target.subscripts[axis] = {affine + ir::Affine{{}, -reach.low}};
  if (!append_as_gathers(program, std::move(widened), padding)) return false;

  Fold fold(program, definition.target.tensor, wide, axis, reach);
  edge == Edge::Clamp || size == 1 ? fold.clamp() : fold.repeat(edge == Edge::Reflect);
  return true;
}

}  // namespace ricci::diff
