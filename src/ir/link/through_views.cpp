#include "ir/link/through_views.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "ir/rewrite/edit.hpp"
#include "ir/rewrite/rewrite.hpp"

namespace ricci::ir {
namespace {

bool is_plain(const Subscript& subscript) {
  return !subscript.general && subscript.edge == Edge::None;
}

/// Those along which it moves forwards, the outermost first.
std::vector<int> moving_axes(const Layout& layout) {
  std::vector<int> axes;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout.shape[axis] > 1 && layout.strides[axis] > 0) axes.push_back(axis);
  }
  std::ranges::stable_sort(axes, std::greater(), [&](int axis) { return layout.strides[axis]; });
  return axes;
}

/// How far the plain subscripts lead from the first element of `base`.
Affine distance_of(const Statement& statement, const std::vector<Subscript>& subscripts,
                   const Layout& view, const Layout& base) {
  Affine distance = {{}, view.offset - base.offset};
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (is_plain(subscripts[axis]) && view.shape[axis] > 1)
      distance = distance + subscripts[axis].affine * view.strides[axis];
  }
  std::erase_if(distance.terms, [&](const Affine::Term& term) {
    return statement.indices[term.index].extent == 1;
  });
  return distance;
}

/// Takes as many whole strides out of each part of `distance` as it holds.
Affine take_steps(Affine& distance, std::int64_t stride) {
  Affine steps = {{}, distance.constant / stride};
  for (const auto& [index, coefficient] : distance.terms) {
    if (coefficient / stride != 0) steps.terms.push_back({index, coefficient / stride});
  }
  distance = distance + steps * -stride;
  return steps;
}

}  // namespace

std::optional<std::vector<Subscript>> through_view(const Statement& statement,
                                                   const std::vector<Subscript>& subscripts,
                                                   const Layout& view, const Layout& base) {
  if (view.shape == base.shape && view.strides == base.strides && view.offset == base.offset)
    return subscripts;
  // The base of a captured tensor is whichever view came first, which may be empty.
  if (view.size() == 0 || base.size() == 0 || count_points(statement, all_indices(statement)) == 0)
    return {};
  std::vector<Subscript> found(base.shape.size());
  std::vector<int> axes = moving_axes(base);
  // An edge or a gather needs an axis that the view has taken over whole.
  for (int own = 0; own < view.rank(); ++own) {
    if (is_plain(subscripts[own])) continue;
    const auto same = std::ranges::find_if(axes, [&](int axis) {
      return base.strides[axis] == view.strides[own] && base.shape[axis] == view.shape[own];
    });
    if (same == axes.end()) return {};
    found[*same] = subscripts[own];
    axes.erase(same);
  }
  Affine distance = distance_of(statement, subscripts, view, base);
  for (const int axis : axes) {
    found[axis].affine = take_steps(distance, base.strides[axis]);
    if (!stays_inside(statement, found[axis].affine, base.shape[axis])) return {};
  }
  if (distance != Affine{}) return {};
  return found;
}

std::optional<Statement> cut_at_axes(const Statement& statement,
                                     const std::vector<Subscript>& subscripts, const Layout& view,
                                     const Layout& base) {
  const int count = static_cast<int>(statement.indices.size());
  if (count >= kMaxRank) return {};
  Affine distance = distance_of(statement, subscripts, view, base);
  for (const int axis : moving_axes(base)) {
    for (const auto& [index, step] : take_steps(distance, base.strides[axis]).terms) {
      const std::int64_t inner = base.shape[axis] / std::abs(step);
      const std::int64_t extent = statement.indices[index].extent;
      if (inner < 2 || extent <= inner || extent % inner != 0) continue;
      Substitution pair = keep_indices(count);
      for (int later = index + 1; later < count; ++later) pair[later] = Affine::of(later + 1);
      pair[index] = {{{index, inner}, {index + 1, 1}}};
      Statement cut = substitute(statement, pair);
      cut.indices[index].extent = extent / inner;
      cut.indices.insert(cut.indices.begin() + index + 1, {cut.indices[index].name + "'", inner});
      return cut;
    }
  }
  return {};
}

}  // namespace ricci::ir
