#include "plan/fusion/merge_indices.hpp"

#include <algorithm>
#include <utility>

#include "plan/passes/edit.hpp"

namespace ricci::plan {
namespace {

/// How far each access moves in memory for a step of each index.
struct Walks {
  std::vector<Dims> strides;
  /// The indices whose value matters, not only where it leads.
  ir::IndexSet fixed = 0;
};

void add_walk(const Layout& layout, bool is_held, const ir::Access& access, std::size_t indices,
              Walks& walks) {
  Dims& strides = walks.strides.emplace_back(indices);
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const auto& [affine, general, edge] = access.subscripts[axis];
    if (is_held || general || edge != ir::Edge::None) {
      walks.fixed |= indices_of(affine);
      continue;
    }
    for (const auto& term : affine.terms)
      strides[term.index] += term.coefficient * layout.strides[axis];
  }
}

Walks walks_of(const std::vector<ir::TensorInfo>& tensors, const std::function<bool(int)>& is_held,
               const ir::Statement& statement) {
  Walks walks;
  const auto add = [&](const ir::Access& access) {
    add_walk(tensors[access.tensor].layout, is_held(access.tensor), access,
             statement.indices.size(), walks);
  };
  add(statement.target);
  for (const ir::ExprPtr& node : nodes_of(statement)) {
    if (node->op == ir::Op::Index) walks.fixed |= ir::only(node->id);
    if (node->op == ir::Op::Read) add(node->access);
  }
  return walks;
}

}  // namespace

void merge_indices(const std::vector<ir::TensorInfo>& tensors,
                   const std::function<bool(int)>& is_held, ir::Statement& statement) {
  if (statement.scatters() || statement.indices.size() < 2) return;
  const Walks walks = walks_of(tensors, is_held, statement);
  ir::IndexSet left = all_indices(statement);
  for (bool merged = true; std::exchange(merged, false);) {
    for (const int inner : ir::members(left & ~walks.fixed)) {
      for (const int outer : ir::members(left & ~walks.fixed & ~ir::only(inner))) {
        std::int64_t& extent = statement.indices[inner].extent;
        const auto continues = [&](const Dims& strides) {
          return strides[outer] == strides[inner] * extent;
        };
        if (!ir::contains(left, inner) || !std::ranges::all_of(walks.strides, continues)) continue;
        extent *= statement.indices[outer].extent;
        statement.indices[inner].name.insert(0, statement.indices[outer].name + "·");
        left &= ~ir::only(outer);
        merged = true;
      }
    }
  }
  statement = with_indices(std::move(statement), left);
}

}  // namespace ricci::plan
